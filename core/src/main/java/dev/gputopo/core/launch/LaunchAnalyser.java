package dev.gputopo.core.launch;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Recognises engine servers that are started without a shell. */
public final class LaunchAnalyser {
  private static final Pattern PYTHON = Pattern.compile("python[\\d.]*");
  private static final Pattern PYTHON_SWITCH = Pattern.compile("-[uOBEIsS]+|-[WX].+");
  private static final Pattern SHELL = Pattern.compile("(?:ba|da|a|z|k)?sh");
  private static final Pattern ENGINE_NAME =
      Pattern.compile("vllm|sglang", Pattern.CASE_INSENSITIVE);

  /** The official image, under any registry, tag or digest. Its entrypoint is the server. */
  private static final Pattern VLLM_SERVER_IMAGE =
      Pattern.compile("(?:.*/)?vllm-openai(?:[:@][^/]*)?");

  /** Programs that run the rest of their arguments as a command, unchanged. */
  private static final Set<String> WRAPPERS =
      Set.of("tini", "dumb-init", "env", "numactl", "taskset", "nice", "nohup", "stdbuf");

  private static final Map<String, Engine> SERVER_MODULES =
      Map.of(
          "vllm.entrypoints.openai.api_server", Engine.VLLM,
          "vllm.entrypoints.api_server", Engine.VLLM,
          "sglang.launch_server", Engine.SGLANG);
  private static final Map<String, Engine> PROGRAMS =
      Map.of("vllm", Engine.VLLM, "sglang", Engine.SGLANG);

  private LaunchAnalyser() {}

  public static Launch analyse(ContainerSpec container) {
    List<String> argv = container.expandedArgv();
    if (container.command().isEmpty() && VLLM_SERVER_IMAGE.matcher(container.image()).matches()) {
      return argv.isEmpty()
          ? new Launch.Unsure("it has no args, and adding one would discard the image's CMD")
          : server(Engine.VLLM, argv);
    }
    List<String> command = withoutWrappers(argv);
    String program = command.isEmpty() ? "" : baseName(command.getFirst());
    Engine engine = PROGRAMS.get(program);
    if (engine != null) {
      return subcommand(engine, command.subList(1, command.size()));
    }
    if (PYTHON.matcher(program).matches()) {
      Optional<Launch> module = pythonModule(command);
      if (module.isPresent()) {
        return module.get();
      }
    }
    if (Stream.concat(Stream.of(container.image()), argv.stream())
        .noneMatch(ENGINE_NAME.asPredicate())) {
      return new Launch.Other();
    }
    return new Launch.Unsure(
        SHELL.matcher(program).matches()
            ? "it starts through a shell"
            : "its command is not a known way to start vLLM or SGLang");
  }

  private static Launch subcommand(Engine engine, List<String> words) {
    return !words.isEmpty() && words.getFirst().equals("serve")
        ? server(engine, words.subList(1, words.size()))
        : new Launch.Other();
  }

  private static Optional<Launch> pythonModule(List<String> command) {
    int at = 1;
    while (at < command.size() && PYTHON_SWITCH.matcher(command.get(at)).matches()) {
      at++;
    }
    if (at + 1 >= command.size() || !command.get(at).equals("-m")) {
      return Optional.empty();
    }
    String module = command.get(at + 1);
    List<String> words = command.subList(at + 2, command.size());
    return module.equals("vllm.entrypoints.cli.main")
        ? Optional.of(subcommand(Engine.VLLM, words))
        : Optional.ofNullable(SERVER_MODULES.get(module)).map(engine -> server(engine, words));
  }

  private static Launch server(Engine engine, List<String> words) {
    var options = EngineOptions.parse(words);
    return options
        .obstacle()
        .<Launch>map(Launch.Unsure::new)
        .orElseGet(() -> new Launch.Server(engine, options));
  }

  /** Skips only what cannot be a program: options, assignments and numbers. */
  private static List<String> withoutWrappers(List<String> argv) {
    if (argv.isEmpty() || !WRAPPERS.contains(baseName(argv.getFirst()))) {
      return argv;
    }
    return argv.stream()
        .dropWhile(
            word ->
                WRAPPERS.contains(baseName(word))
                    || (!word.matches("-S.*|--split-string.*")
                        && word.matches("-.*|\\w+=.*|\\d[\\w,-]*")))
        .toList();
  }

  private static String baseName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }
}
