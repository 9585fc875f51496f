package dev.gputopo.core.shell;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Lists a script's simple commands. It does not check the grammar, because a script that a shell
 * refuses is still refused after one word is added.
 */
final class Parser {
  /** Linux refuses an argument that has this many bytes, or more. */
  static final int MAX_LENGTH = 128 << 10;

  private static final String WORD_END = "(?=[ \\t\\n;&|<>()]|\\\\\\n[ \\t]|\\z)";
  private static final Pattern KEYWORD =
      Pattern.compile(
          "(?:if|then|elif|else|fi|while|until|do|done|for|select|case|esac|function|coproc|[{}!]|\\[\\[)"
              + WORD_END);
  private static final Pattern TEST_END = Pattern.compile("\\]\\]" + WORD_END);
  private static final Pattern CASE_ITEM_END = Pattern.compile(";;&?|;&");
  private static final Pattern SEPARATOR = Pattern.compile("&&|\\|[|&]?|;|&(?!>)");
  private static final Pattern REDIRECTION =
      Pattern.compile("&>>?|(?:\\d++|\\{\\w++\\})?(?:<<<|<<-?|<[&>]|>[>&|]|[<>](?!\\())");
  private static final Pattern ASSIGNMENT =
      Pattern.compile("[A-Za-z_]\\w*+(?:\\[\\$?\\w{1,64}\\])?\\+?=");

  private static final Pattern FUNCTION_MARK = Pattern.compile("\\([ \\t]*+\\)");

  /**
   * Matches a line continuation inside a token. A shell joins the halves first, and may then see an
   * operator, a keyword or a name in them.
   */
  private static final Pattern SPLIT_TOKEN = Pattern.compile("(?<=[^\\s,])\\\\\\n(?=\\S)");

  final List<Command> commands = new ArrayList<>();
  final Set<String> functions = new HashSet<>();

  /**
   * Here-documents, backquotes and arrays: text that may be run, and whose commands are not listed.
   */
  final List<String> hiddenTexts = new ArrayList<>();

  final HereDocuments hereDocuments = new HereDocuments(hiddenTexts::add);

  private final Cursor cursor;
  private final WordReader words;

  private int blocks;
  private int substitutions;

  Parser(String script) {
    if (script.length() > MAX_LENGTH) {
      throw new UnreadableScriptException("it is longer than the limit of 128 KiB");
    }
    if (SPLIT_TOKEN.matcher(script).find()) {
      throw new UnreadableScriptException("a line is continued in the middle of a word");
    }
    cursor = new Cursor(script);
    words = new WordReader(cursor, this::readSubstitution, hiddenTexts::add);
    readList();
    if (!cursor.atEnd() || blocks != 0) {
      throw new UnreadableScriptException("its blocks do not match up");
    }
  }

  /**
   * Reads commands up to the end of the script, a closing parenthesis, or the end of a case item.
   */
  private void readList() {
    boolean chained = false;
    for (cursor.skipBlanks(); !atListEnd(); cursor.skipBlanks()) {
      String separator = cursor.take(SEPARATOR);
      if (!separator.isEmpty()) {
        chained = !separator.equals(";") && !separator.equals("&");
      } else if (!takeNewline()) {
        readCommand(chained);
        chained = false;
      }
    }
  }

  private boolean atListEnd() {
    return cursor.atEnd()
        || cursor.peek() == ')'
        || !cursor.match(CASE_ITEM_END).isEmpty()
        || cursor.match(KEYWORD).equals("esac");
  }

  private void readCommand(boolean chained) {
    switch (cursor.take(KEYWORD)) {
      case "if", "while", "until", "{" -> blocks++;
      case "fi", "done", "}" -> blocks--;
      case "for", "select" -> readLoopHead();
      case "case" -> inBlock(this::readCase);
      case "[[" -> skipTest();
      case "function" -> {
        cursor.skipBlanks();
        functions.add(textOf(words.read()));
        cursor.skipBlanks();
        cursor.take(FUNCTION_MARK);
      }
      case "coproc" -> throw new UnreadableScriptException("it starts a coprocess");
      case "" -> {
        if (cursor.take("((")) {
          words.skipArithmetic();
        } else if (cursor.take("(")) {
          inBlock(this::readToParenthesis);
        } else {
          readSimpleCommand(chained);
        }
      }
      default -> {}
    }
  }

  private void readSimpleCommand(boolean chained) {
    var assignments = new ArrayList<Word>();
    var arguments = new ArrayList<Word>();
    boolean endsEarlyInDash = false;
    boolean fragile = substitutions > 0;
    String output = "";
    int firstHeredoc = hereDocuments.pending();
    while (true) {
      cursor.skipBlanks();
      String redirection = cursor.take(REDIRECTION);
      if (!redirection.isEmpty()) {
        endsEarlyInDash |= redirection.startsWith("&");
        String target = readTarget(redirection);
        output = redirection.matches("1?>[>|]?") ? target : output;
      } else if (words.atWord()) {
        fragile |= endsEarlyInDash;
        (arguments.isEmpty() && !cursor.match(ASSIGNMENT).isEmpty() ? assignments : arguments)
            .add(words.read());
      } else {
        break;
      }
    }
    if (cursor.peek() == '(') {
      if (arguments.size() != 1 || cursor.take(FUNCTION_MARK).isEmpty()) {
        throw new UnreadableScriptException("a parenthesis stands inside a command");
      }
      functions.add(textOf(arguments.getFirst()));
      return;
    }
    if (firstHeredoc < hereDocuments.pending()
        && !fragile
        && !cursor.match(SEPARATOR).matches("\\|&?")) {
      hereDocuments.readBy(arguments.stream().map(this::textOf).toList(), output, firstHeredoc);
    }
    boolean ownShell = !Set.of("&", "|", "|&").contains(cursor.match(SEPARATOR));
    commands.add(
        new Command(
            assignments, arguments, !chained && ownShell && blocks == 0, blocks > 0, fragile));
  }

  private String readTarget(String redirection) {
    cursor.skipBlanks();
    String target = textOf(words.read());
    if (redirection.endsWith("<<<")) {
      hiddenTexts.add(target);
    } else if (redirection.contains("<<")) {
      hereDocuments.open(target, redirection.endsWith("-"));
    }
    return target;
  }

  private boolean takeNewline() {
    if (!cursor.take("\n")) {
      return false;
    }
    hereDocuments.readBodies(cursor);
    return true;
  }

  private void readLoopHead() {
    blocks++;
    cursor.skipBlanks();
    if (cursor.take("((")) {
      words.skipArithmetic();
      return;
    }
    words.read();
    skipLines();
    while (words.atWord() && !cursor.match(KEYWORD).equals("do")) {
      words.read();
      cursor.skipBlanks();
    }
  }

  private void readCase() {
    cursor.skipBlanks();
    words.read();
    skipLines();
    words.read();
    for (skipLines(); !cursor.match(KEYWORD).equals("esac"); skipLines()) {
      cursor.take("(");
      do {
        cursor.skipBlanks();
        words.read();
        cursor.skipBlanks();
      } while (cursor.take("|"));
      expectParenthesis();
      readList();
      cursor.take(CASE_ITEM_END);
    }
    cursor.take(KEYWORD);
  }

  /** Skips a {@code [[ ... ]]} test. Operators inside it do not separate commands. */
  private void skipTest() {
    for (skipLines(); cursor.take(TEST_END).isEmpty(); skipLines()) {
      cursor.failAtEnd("`[[`");
      if (words.atWord()) {
        words.read();
      } else {
        cursor.at++;
      }
    }
  }

  private void readSubstitution() {
    substitutions++;
    hereDocuments.apart(() -> inBlock(this::readToParenthesis));
    substitutions--;
  }

  private void readToParenthesis() {
    readList();
    expectParenthesis();
  }

  private void expectParenthesis() {
    if (!cursor.take(")")) {
      throw new UnreadableScriptException("a parenthesis is never closed");
    }
  }

  private void inBlock(Runnable reading) {
    blocks++;
    cursor.nested(reading);
    blocks--;
  }

  private void skipLines() {
    do {
      cursor.skipBlanks();
    } while (takeNewline());
  }

  private String textOf(Word word) {
    return cursor.text.substring(word.start(), word.end());
  }
}
