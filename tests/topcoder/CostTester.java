import com.topcoder.marathon.MarathonController;
import com.topcoder.marathon.MarathonTester;
import java.io.IOException;

/** A tester that minimizes, and overrides the error score. */
public final class CostTester extends MarathonTester {
    @Override
    public int getErrorScore() {
        return 999;
    }

    @Override
    protected boolean isMaximize() {
        return false;
    }

    public static void main(String[] arguments) throws IOException {
        MarathonController.run(arguments, new CostTester().getErrorScore());
    }
}
