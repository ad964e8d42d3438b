import com.sun.source.util.JavacTask;
import com.sun.source.util.TreePath;
import com.sun.source.util.Trees;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import javax.lang.model.element.Element;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Keeps javac warm. It reads all of a compilation's sources, and checks only the ones that it is told to.
 *
 * <p>Java has no JSON reader, so each request and each reply's text is Base64. A request has one list a line,
 * with NUL between the words: the options, the sources, and then the files to check, group by group.
 */
public class FirstErrors {
  private static final long STACK_BYTES = 64L << 20;
  private static final int WARM_UP_ROUNDS = 6;

  public static void main(String[] arguments) {
    PrintStream replies = System.out;
    System.setOut(System.err); // annotation processors print
    Runnable work = () -> {
      try {
        serve(Files.readString(Paths.get(arguments[0])), replies);
      } catch (Throwable error) {
        error.printStackTrace();
      }
      System.exit(1);
    };
    new Thread(null, work, "javac", STACK_BYTES).start();
  }

  private static void serve(String warmUp, PrintStream replies) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (int round = 0; round < WARM_UP_ROUNDS && !requests.ready(); round++) {
      check(warmUp, printed -> {});
    }
    System.gc();
    for (String line; (line = requests.readLine()) != null; System.gc()) {
      check(line.replace("\"", ""), printed -> {
        String text = Base64.getEncoder().encodeToString(printed.getBytes(StandardCharsets.UTF_8));
        replies.println("{\"early\":\"" + text + "\"}");
      });
      replies.println("{}");
    }
  }

  /** Nothing is kept from one request to the next, so nothing can be stale. */
  private static void check(String request, Consumer<String> report) throws Exception {
    List<List<String>> lists = new ArrayList<>();
    for (String line : new String(Base64.getDecoder().decode(request), StandardCharsets.UTF_8).split("\n")) {
      lists.add(Arrays.asList(line.split("\0")));
    }
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    StringWriter printed = new StringWriter();
    try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null)) {
      JavacTask task = (JavacTask) compiler.getTask(
          printed, files, null, lists.get(0), null, files.getJavaFileObjectsFromStrings(lists.get(1)));
      task.parse();
      if (printed.toString().contains(": error: ")) {
        report.accept(printed.toString());
        return;
      }
      // The public API can only check everything.
      Map<String, List<Element>> declared = new HashMap<>();
      for (Object element : (Iterable<?>) task.getClass().getMethod("enter").invoke(task)) {
        TreePath place = Trees.instance(task).getPath((Element) element);
        if (place != null) {
          String file = place.getCompilationUnit().getSourceFile().getName();
          declared.computeIfAbsent(file, name -> new ArrayList<>()).add((Element) element);
        }
      }
      for (List<String> group : lists.subList(2, lists.size())) {
        List<Element> classes = new ArrayList<>();
        group.forEach(file -> classes.addAll(declared.getOrDefault(file, List.of())));
        task.getClass().getMethod("analyze", Iterable.class).invoke(task, classes);
        report.accept(printed.toString());
      }
    }
  }
}
