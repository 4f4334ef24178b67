import java.lang.reflect.Method;
import java.util.jar.JarFile;

/** Prints the objective and the error score of the tester in tester.jar, or nothing if it is no MarathonTester. */
public final class TopcoderProbe {
    private static final String BASE_CLASS_NAME = "com.topcoder.marathon.MarathonTester";

    public static void main(String[] arguments) throws Exception {
        java.io.PrintStream output = System.out;
        System.setOut(System.err);
        String className;
        try (JarFile archive = new JarFile("tester.jar")) {
            className = archive.getManifest().getMainAttributes().getValue("Main-Class");
        }
        Class<?> testerClass = Class.forName(className);
        Class<?> baseClass = testerClass;
        while (baseClass != null && !baseClass.getName().equals(BASE_CLASS_NAME)) {
            baseClass = baseClass.getSuperclass();
        }
        if (baseClass != null) {
            // MarathonController creates its instance in the same way.
            Object tester = testerClass.getConstructors()[0].newInstance();
            boolean isMaximized = (Boolean) invokeMethod(baseClass, "isMaximize", tester);
            output.println((isMaximized ? "max " : "min ") + invokeMethod(baseClass, "getErrorScore", tester));
        }
        output.flush();
        System.exit(0);
    }

    private static Object invokeMethod(Class<?> baseClass, String name, Object tester) throws Exception {
        Method method = baseClass.getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(tester);
    }
}
