package dev.gputopo.core.shell;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a script's here-documents. Their bodies start on the line after the command. */
final class HereDocuments {
  private static final Pattern DELIMITER =
      Pattern.compile("(?:\\\\(?=\\w))?(['\"]?)([\\w.!-]++)\\1");

  /**
   * A here-document whose body has not been read yet. {@code file} is empty unless the body is only
   * written to that file.
   */
  private record Pending(String delimiter, boolean stripsTabs, boolean unquoted, String file) {}

  final List<WrittenFile> writtenFiles = new ArrayList<>();

  private final Consumer<String> hiddenText;
  private final List<Pending> pending = new ArrayList<>();

  /** {@code hiddenText} takes each body that may be run. */
  HereDocuments(Consumer<String> hiddenText) {
    this.hiddenText = hiddenText;
  }

  /** Returns how many here-documents have been opened on the current line. */
  int pending() {
    return pending.size();
  }

  void open(String word, boolean stripsTabs) {
    Matcher plain = DELIMITER.matcher(word);
    if (!plain.matches()) {
      throw new UnreadableScriptException("a here-document has an unusual delimiter");
    }
    pending.add(new Pending(plain.group(2), stripsTabs, plain.group(2).equals(word), ""));
  }

  /**
   * If the command is {@code cat > FILE} or {@code tee FILE}, records that file for the pending
   * here-documents from index {@code first} on.
   */
  void readBy(List<String> words, String output, int first) {
    List<String> command = words.stream().filter(word -> !word.matches("-a?")).toList();
    boolean isTee = command.size() == 2 && command.getFirst().equals("tee");
    String file = command.equals(List.of("cat")) ? output : isTee ? command.getLast() : "";
    if (!file.contains("(")) {
      pending
          .subList(first, pending.size())
          .replaceAll(old -> new Pending(old.delimiter(), old.stripsTabs(), old.unquoted(), file));
    }
  }

  /**
   * Reads a substitution. Here-documents that were opened before it are set aside, because their
   * bodies come after its lines.
   */
  void apart(Runnable substitution) {
    List<Pending> outer = List.copyOf(pending);
    pending.clear();
    substitution.run();
    pending.addAll(0, outer);
  }

  void readBodies(Cursor cursor) {
    for (Pending document : pending) {
      String body = readBody(document, cursor);
      boolean runsCommands = document.unquoted() && (body.contains("$(") || body.contains("`"));
      if (document.file().isEmpty() || runsCommands) {
        hiddenText.accept(body);
      } else {
        writtenFiles.add(new WrittenFile(document.file(), body));
      }
    }
    pending.clear();
  }

  private static String readBody(Pending document, Cursor cursor) {
    int start = cursor.at;
    boolean continued = false;
    boolean ended = false;
    while (!cursor.atEnd() && !ended) {
      String line = cursor.text.substring(cursor.at, cursor.lineEnd());
      cursor.at = Math.min(cursor.lineEnd() + 1, cursor.text.length());
      ended =
          (document.stripsTabs() ? line.replaceFirst("^\t+", "") : line)
              .equals(document.delimiter());
      if (ended && continued) {
        throw new UnreadableScriptException("a here-document's last line is continued");
      }
      continued = document.unquoted() && line.replace("\\\\", "").endsWith("\\");
    }
    return cursor.text.substring(start, cursor.at);
  }
}
