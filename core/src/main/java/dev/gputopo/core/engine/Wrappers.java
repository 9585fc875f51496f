package dev.gputopo.core.engine;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Programs that run the rest of their arguments as a command, unchanged. */
final class Wrappers {
  /**
   * Describes a wrapper's arguments, so that they can be skipped to find its command.
   *
   * @param subcommand the word that must follow its name, if any
   * @param valued its options whose value is the next word
   * @param refused its options that make it do something else
   * @param operands how many words stand between its options and the command
   */
  private record Wrapper(String subcommand, String valued, String refused, int operands) {}

  private static final Map<String, Wrapper> KNOWN = new HashMap<>();

  static {
    add("nohup setsid catatonit nvidia_entrypoint.sh busybox", "", "", "", 0);
    add("exec", "", "-a", "", 0);
    add("command", "", "", "-\\w*[vV]\\w*", 0);
    add("time", "", "-[of]|--(?:output|format)", "", 0);
    add("tini tini-static docker-init", "", "-[pe]", "", 0);
    add("dumb-init", "", "-r|--rewrite", "", 0);
    add("env", "", "-[uC]|--(?:unset|chdir)", "-[iv0]*S.*|--split-string.*", 0);
    add(
        "numactl",
        "",
        "-[NmCipP]|--(?:cpunodebind|membind|physcpubind|interleave|preferred(?:-many)?)",
        "",
        0);
    add("nice", "", "-n|--adjustment", "", 0);
    add("ionice", "", "-[cn]|--class(?:data)?", "", 0);
    add("stdbuf", "", "-[ioe]", "", 0);
    add("taskset chrt", "", "", "-\\w*p\\w*|--pid", 1);
    add("timeout", "", "-[sk]|--(?:signal|kill-after)", "", 1);
    add("gosu su-exec", "", "", "", 1);
    add("sudo", "", "-[ug]|--(?:user|group)", "-\\w*[sil]\\w*|--(?:shell|login|list)", 0);
    add(
        "uv",
        "run",
        "-p|--(?:with|python|project|directory|extra|group|env-file)",
        "-m|--module",
        0);
    add("poetry", "run", "", "", 0);
    add("conda mamba micromamba", "run", "-[np]|--(?:name|prefix|cwd)", "", 0);
  }

  private Wrappers() {}

  private static void add(
      String names, String subcommand, String valued, String refused, int operands) {
    Stream.of(names.split(" "))
        .forEach(name -> KNOWN.put(name, new Wrapper(subcommand, valued, refused, operands)));
  }

  /** The index of the program that is really run. */
  static int programIn(List<String> words) {
    int program = 0;
    for (int next = after(words, 0); next > program; next = after(words, program)) {
      program = next;
    }
    return program;
  }

  /** Whether the wrappers may keep our variables from the program. */
  static boolean dropEnvironment(List<String> wrappers) {
    // The same letters mean something else to other wrappers, as in `taskset -c`.
    return wrappers.stream().map(Wrappers::baseName).anyMatch("sudo"::equals)
        || wrappers.stream()
            .dropWhile(word -> !baseName(word).matches("env|exec"))
            .anyMatch(word -> word.matches("-|-[ilv0]*[ic][ilv0]*|--ignore-env.*"));
  }

  static String baseName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /**
   * Returns the index of the wrapper's command, or {@code start} if there is no wrapper or no
   * command.
   */
  private static int after(List<String> words, int start) {
    Wrapper wrapper = start < words.size() ? KNOWN.get(baseName(words.get(start))) : null;
    if (wrapper == null) {
      return start;
    }
    int at = start + 1;
    if (!wrapper.subcommand().isEmpty()
        && (at == words.size() || !words.get(at++).equals(wrapper.subcommand()))) {
      return start;
    }
    while (at < words.size() && words.get(at).matches("(?s)-.*|\\w+=.*")) {
      if (words.get(at).matches(wrapper.refused())) {
        return start;
      }
      at += words.get(at).matches(wrapper.valued()) ? 2 : 1;
    }
    at += wrapper.operands();
    return at < words.size() ? at : start;
  }
}
