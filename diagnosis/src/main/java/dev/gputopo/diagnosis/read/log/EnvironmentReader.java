package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The variables and the versions that a log or a report shows. */
public final class EnvironmentReader {
  private static final int MAX_VARIABLES = 512;
  private static final String VALUE = "(\"[^\"]{0,200}\"|'[^']{0,200}'|[^\\s\"';\\\\]{0,200})";
  private static final Pattern NAME = Pattern.compile(Variables.JUDGED_NAMES);
  private static final Pattern ASSIGNMENT =
      Pattern.compile("(?<![\\w$])(" + Variables.JUDGED_NAMES + ")(?:=|: )" + VALUE);

  /**
   * What may stand before a run of assignments: nothing, a prefix, a prompt, or an option that
   * passes a variable. A sentence that mentions a variable does not set it.
   */
  private static final Pattern BEFORE_ASSIGNMENTS =
      Pattern.compile(
          "(?:^(?:[>|*-] )?|[\\])$%] |\\dZ |\\S# |\\b(?:export|env|ENV) |(?:^| )(?:-[ex] ?|--env["
              + " =]))[\"']?$");

  private static final Pattern OTHER_ASSIGNMENT = Pattern.compile("[A-Z_0-9]{1,64}=");
  private static final Pattern YAML_VALUE = Pattern.compile("^value: " + VALUE);

  /**
   * This many characters are examined before a match. That covers the end of a prompt, an option,
   * or the part of a name before its keyword.
   */
  private static final int CONTEXT = 16;

  private final Map<String, String> written = new TreeMap<>();
  private final Map<String, String> readByNccl = new TreeMap<>();

  /** The versions by program name: driver, NCCL and PyTorch. */
  private final Map<String, String> versions = new TreeMap<>();

  private String yamlName = "";
  private long yamlPosition;

  List<LineRule> rules() {
    var rules = new ArrayList<LineRule>();
    Stream.of("CCL_", "NCL_", "GLOO_", "HSA_", "ALLOC_CONF", "VLLM_(?:ALLREDUCE|DISABLE|SKIP)")
        .forEach(regex -> rules.add(new LineRule(regex + "\\w{0,64}+[=:]", this::assignments)));
    rules.add(new LineRule(" set by environment to (\\S{1,200})", this::setByEnvironment));
    rules.add(
        new LineRule(
            "name: \"?(" + Variables.JUDGED_NAMES + ")\"?$",
            (line, match) -> {
              yamlName = match.group(1);
              yamlPosition = line.position();
            }));
    rules.add(new LineRule("^value: ", (line, _) -> yamlValue(line)));
    version(rules, "driver", "Driver Version ?: (\\d{3}\\.[\\d.]{1,10})");
    version(rules, "PyTorch", "PyTorch(?: version)? ?: (\\d\\.\\d[\\w.+]{0,30})");
    version(rules, "NCCL", "nvidia-nccl-cu\\d\\d(?:==| )(\\d\\.\\d{1,3}\\.\\d{1,3})");
    // The version of the loaded library overrides that of the installed package.
    Stream.of(
            "CCL version (?:: )?(\\d\\.\\d{1,3}\\.\\d{1,3})",
            "is using nccl==(\\d\\.\\d{1,3}\\.\\d{1,3})")
        .forEach(
            regex ->
                rules.add(new LineRule(regex, (_, match) -> versions.put("NCCL", match.group(1)))));
    return rules;
  }

  /**
   * Returns the variables. A value that NCCL says it has read overrides one that a command or a
   * list shows.
   */
  public Map<String, String> variables() {
    var all = new TreeMap<>(written);
    all.putAll(readByNccl);
    return all;
  }

  public Map<String, String> versions() {
    return versions;
  }

  public Optional<Version> version(String program) {
    return Optional.ofNullable(versions.get(program)).map(Version::of);
  }

  private void version(List<LineRule> rules, String program, String regex) {
    rules.add(new LineRule(regex, (_, match) -> versions.putIfAbsent(program, match.group(1))));
  }

  private void setByEnvironment(LogLine line, MatchResult match) {
    String name =
        line.text().substring(line.text().lastIndexOf(' ', match.start() - 1) + 1, match.start());
    String value = match.group(1);
    // NCCL ends the line with a full stop after a number.
    value = value.endsWith(".") ? value.substring(0, value.length() - 1) : value;
    if (!value.equals(readByNccl.get(name)) && NAME.matcher(name).matches()) {
      put(readByNccl, name, value);
    }
  }

  private void assignments(LogLine line, MatchResult first) {
    String text = line.text();
    if (text.startsWith("#") || text.contains("NCCL INFO") || text.contains("NCCL WARN")) {
      return;
    }
    Matcher found = ASSIGNMENT.matcher(text);
    for (int at = Math.max(0, first.start() - CONTEXT); found.find(at); at = found.end()) {
      boolean isYaml = text.charAt(found.end(1)) == ':';
      if ((!isYaml || found.end() == text.length())
          && isSet(text, found.start())
          && !isSentence(text, found.end())) {
        put(written, found.group(1), found.group(2));
      }
    }
  }

  private static boolean isSet(String text, int name) {
    int start = name;
    Matcher other = OTHER_ASSIGNMENT.matcher(text);
    for (int skipped = 0; skipped < 64 && start > 1 && text.charAt(start - 1) == ' '; skipped++) {
      int word = text.lastIndexOf(' ', start - 2) + 1;
      if (!other.region(word, start).lookingAt()) {
        break;
      }
      start = word;
    }
    return BEFORE_ASSIGNMENTS.matcher(text.substring(Math.max(0, start - CONTEXT), start)).find();
  }

  private static boolean isSentence(String text, int afterValue) {
    return Stream.of(
            " is ", " does", " did", " to ", " and ", " or ", " fix", " work", " help", " has ",
            " was ", " must ", " make", " ->")
        .anyMatch(verb -> text.startsWith(verb, afterValue));
  }

  private void yamlValue(LogLine line) {
    Matcher value = YAML_VALUE.matcher(line.text());
    if (!yamlName.isEmpty() && line.position() == yamlPosition + 1 && value.find()) {
      put(written, yamlName, value.group(1));
    }
  }

  private static void put(Map<String, String> variables, String name, String value) {
    if (variables.size() < MAX_VARIABLES) {
      variables.put(name, Excerpt.line(value.replaceAll("^[\"']|[\"']$", "")));
    }
  }
}
