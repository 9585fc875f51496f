package dev.gputopo.e2e.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.agent.process.Programs;
import dev.gputopo.core.text.ShellWords;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Starts a container's command as the kubelet would, among programs that only note their arguments.
 */
public record LaunchSandbox(Path directory) {
  public static final String FLAG = "--disable-custom-all-reduce";
  public static final List<String> SHELLS = List.of("bash", "dash");

  /** What a run did. The calls are sorted, as a pipeline starts its programs in any order. */
  public record Run(int code, String out, List<List<String>> calls) {
    public List<List<String>> servers() {
      return calls.stream().filter(Run::isServer).toList();
    }

    /** With one argument taken off each server. */
    public Run without(String argument) {
      return new Run(
          code,
          out,
          sorted(
              calls.stream()
                  .map(
                      call -> {
                        var rest = new ArrayList<>(call);
                        if (isServer(call)) {
                          rest.remove(argument);
                        }
                        return rest;
                      })));
    }

    private static boolean isServer(List<String> call) {
      return String.join(" ", call)
              .matches(
                  "(?s)(vllm serve|python3? -m"
                      + " (vllm.entrypoints.openai.api_server|sglang.launch_server|dynamo.vllm))("
                      + " .*)?")
          && !call.contains("--help");
    }

    private static List<List<String>> sorted(Stream<List<String>> calls) {
      return calls.sorted(Comparator.comparing(Object::toString)).toList();
    }
  }

  public LaunchSandbox {
    try {
      Path bin = Files.createDirectories(directory.resolve("bin"));
      for (String name : List.of("vllm", "python", "python3", "ray", "tee", "head", "other")) {
        script(bin.resolve(name), "printf '%s\\037' \"${0##*/}\" \"$@\" >\"$CALLS/$$\"");
      }
      for (String name : List.of("tini", "numactl")) {
        script(bin.resolve(name), "while [ \"${1#-}\" != \"$1\" ]; do shift; done; exec \"$@\"");
      }
      for (String name : List.of("bash", "dash", "env", "nice", "ionice", "timeout", "cat")) {
        Path real =
            Programs.onPath(name, System.getenv())
                .orElseThrow(
                    () -> new AssertionError("install " + name + " with your package manager"));
        script(bin.resolve(name), "exec " + ShellWords.quote(real.toString()) + " \"$@\"");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void script(Path file, String body) throws IOException {
    Files.setPosixFilePermissions(
        Files.writeString(file, "#!/bin/sh\n" + body + "\n"),
        PosixFilePermissions.fromString("rwx------"));
  }

  /**
   * {@code sh} stands for this shell. A variable that comes from elsewhere gets the given value.
   */
  public Run run(JsonNode pod, String name, String sh, String secret)
      throws IOException, InterruptedException {
    JsonNode container =
        pod.at("/spec/containers")
            .valueStream()
            .filter(found -> found.path("name").asText().equals(name))
            .findAny()
            .orElseThrow();
    var env = new LinkedHashMap<String, String>();
    for (JsonNode entry : container.path("env")) {
      String annotation =
          entry.at("/valueFrom/fieldRef/fieldPath").asText().replaceAll(".*\\['|'\\]", "");
      env.put(
          entry.path("name").asText(),
          entry.has("value")
              ? expand(entry.get("value").asText(), env)
              : annotation.isEmpty()
                  ? secret
                  : pod.at("/metadata/annotations").path(annotation).asText());
    }
    var argv =
        new ArrayList<>(container.has("command") ? List.<String>of() : List.of("vllm", "serve"));
    Stream.of("command", "args")
        .flatMap(field -> container.path(field).valueStream())
        .forEach(word -> argv.add(expand(word.asText(), env)));
    String program = Path.of(argv.getFirst()).getFileName().toString();
    argv.set(0, directory.resolve("bin").resolve(program.equals("sh") ? sh : program).toString());
    // cat ends only after the last job in the background has.
    argv.addAll(
        0,
        List.of(
            directory.resolve("bin/bash").toString(),
            "-o",
            "pipefail",
            "-c",
            "\"$@\" 9>&1 | cat",
            "stage"));
    Path calls = Files.createTempDirectory(directory, "calls");
    var builder =
        new ProcessBuilder(argv)
            .directory(Files.createTempDirectory(directory, "work").toFile())
            .redirectInput(new File("/dev/null"))
            .redirectError(ProcessBuilder.Redirect.DISCARD);
    builder.environment().clear();
    builder.environment().putAll(env);
    builder
        .environment()
        .putAll(Map.of("PATH", directory.resolve("bin").toString(), "CALLS", calls.toString()));
    Process process = builder.start();
    String out = new String(process.getInputStream().readAllBytes(), UTF_8);
    int code = process.waitFor();
    var made = new ArrayList<List<String>>();
    try (Stream<Path> files = Files.list(calls)) {
      for (Path file : files.toList()) {
        List<String> words = List.of(Files.readString(file).split("\037", -1));
        made.add(words.subList(0, words.size() - 1));
      }
    }
    // A bare `set` prints the variables, which are meant to differ.
    return new Run(code, out.contains("CALLS=") ? "" : out, Run.sorted(made.stream()));
  }

  /** Kubernetes' expansion, written apart from the product's. */
  private static String expand(String text, Map<String, String> env) {
    return Pattern.compile("\\$\\$|\\$\\(([^)]*)\\)")
        .matcher(text)
        .replaceAll(
            found ->
                Matcher.quoteReplacement(
                    found.group(1) == null
                        ? "$"
                        : env.getOrDefault(found.group(1), found.group())));
  }
}
