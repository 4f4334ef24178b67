package com.topcoder.marathon;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.List;

/** A fake marathon tester: it sends the seed, and uses the reply as the score. */
public final class MarathonController {
    private MarathonController() {}

    public static void main(String[] arguments) throws IOException {
        run(arguments, -1);
    }

    public static void run(String[] arguments, double errorScore) throws IOException {
        List<String> options = List.of(arguments);
        if (!options.contains("-novis") || !options.contains("-no")) {
            throw new IllegalArgumentException("a real tester would open a window, or echo stderr");
        }
        Process solver = new ProcessBuilder(getOptionValue(options, "-exec").split("\\s+")).start();
        new PrintStream(solver.getOutputStream(), true).println(getOptionValue(options, "-seed"));
        String reply = new BufferedReader(new InputStreamReader(solver.getInputStream())).readLine();
        solver.destroy();
        if (reply != null && reply.matches("-?[0-9]+")) {
            System.out.println("Score = " + Double.parseDouble(reply));
        } else {
            System.out.println("Cannot parse your output\n\nScore = " + errorScore);
        }
    }

    private static String getOptionValue(List<String> options, String flag) {
        return options.get(options.indexOf(flag) + 1);
    }
}
