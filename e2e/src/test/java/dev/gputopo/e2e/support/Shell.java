package dev.gputopo.e2e.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.cli.Main;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;

/** A finished program. */
public record Shell(int code, String out, String err) {
  public static final Path ROOT = Path.of(System.getProperty("gputopo.root"));
  public static final String GPUTOPO = ROOT.resolve("gputopo").toString();

  public static Shell run(Map<String, String> environment, String input, String... command) {
    try {
      var builder = new ProcessBuilder(command).directory(ROOT.toFile());
      builder.environment().putAll(environment);
      Process process = builder.start();
      var out = readInBackground(process.getInputStream());
      var err = readInBackground(process.getErrorStream());
      try (var in = process.getOutputStream()) {
        in.write(input.getBytes(UTF_8));
      }
      if (!process.waitFor(Duration.ofMinutes(5))) {
        process.destroy();
        throw new AssertionError("hung: " + List.of(command));
      }
      return new Shell(process.exitValue(), out.get(), err.get());
    } catch (IOException | InterruptedException | ExecutionException e) {
      throw new AssertionError(e);
    }
  }

  public static Shell inProcess(Map<String, String> environment, String input, String... args) {
    var out = new StringWriter();
    var err = new StringWriter();
    int code =
        new Main(
                environment,
                new ByteArrayInputStream(input.getBytes(UTF_8)),
                new PrintWriter(out),
                new PrintWriter(err))
            .run(args);
    return new Shell(code, out.toString(), err.toString());
  }

  private static Future<String> readInBackground(InputStream stream) {
    var task = new FutureTask<>(() -> new String(stream.readAllBytes(), UTF_8));
    Thread.ofPlatform().daemon().start(task);
    return task;
  }

  public Shell succeeded() {
    assertThat(code).as("%s%s", out, err).isZero();
    return this;
  }

  public JsonNode json() {
    try {
      return new ObjectMapper().readTree(succeeded().out());
    } catch (JsonProcessingException e) {
      throw new AssertionError(out, e);
    }
  }

  /** Each finding of {@code doctor -o json} that is not ok, as "level check subject". */
  public List<String> findings() throws IOException {
    assertThat(out).as(err).startsWith("{");
    return new ObjectMapper()
        .readTree(out)
        .get("findings")
        .valueStream()
        .filter(one -> !one.get("level").asText().equals("ok"))
        .map(
            one ->
                Stream.of("level", "check", "subject")
                    .map(field -> one.path(field).asText())
                    .collect(joining(" "))
                    .strip())
        .toList();
  }
}
