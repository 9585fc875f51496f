package dev.gputopo.cli.command;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.ServiceOptions;
import dev.gputopo.cli.service.HeapTrimmer;
import dev.gputopo.cli.service.StatusServer;
import dev.gputopo.core.BadInputException;
import dev.gputopo.operator.InClusterOperator;
import dev.gputopo.operator.OutOfClusterOperator;
import dev.gputopo.operator.installation.Installation;
import dev.gputopo.operator.webhook.WebhookUrl;
import io.fabric8.kubernetes.client.Config;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(
    name = "operator",
    description =
        "Run the operator until stopped: in the chart's pod, or outside the cluster of KUBECONFIG.",
    footer = {"  gputopo operator --webhook-url https://ops.example.com:9443"})
public final class OperatorCommand implements Callable<Integer> {
  private static final int MAX_DRAIN_SECONDS = 600;
  private static final int LONGEST_CACHE_AGE_SECONDS = 86_400;

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = "--webhook-url",
      paramLabel = "https://HOST:PORT",
      description =
          "Run outside the cluster, at an address of this machine that the API server can reach."
              + " The operator listens there, registers its webhooks, and installs or extends the"
              + " CRDs.")
  @Nullable String webhookUrl;

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description =
          "In a pod: the name of the Service, Secret, Lease and webhook configuration. Default:"
              + " ${DEFAULT-VALUE}.")
  String name = "gputopo-webhook";

  @Option(
      names = "--port",
      paramLabel = "PORT",
      description = "In a pod: the webhook's port. Default: ${DEFAULT-VALUE}.")
  int port = 10_250;

  @Option(
      names = "--external-certificate",
      description = "In a pod: only read the Secret, which cert-manager or another fills.")
  boolean externalCertificate;

  @Option(
      names = "--drain",
      paramLabel = "SECONDS",
      description =
          "In a pod: how long to go on answering after SIGTERM. Default: ${DEFAULT-VALUE}.")
  int drainSeconds = 10;

  @Option(
      names = "--max-cache-age",
      paramLabel = "SECONDS",
      description =
          "In a pod: how long to go on tuning pods while the API server is unreachable. Default:"
              + " ${DEFAULT-VALUE}.")
  int maxCacheAgeSeconds = InClusterOperator.MAX_CACHE_AGE_SECONDS;

  @Mixin ServiceOptions service = new ServiceOptions();

  @SuppressWarnings("NullAway.Init")
  @Spec
  CommandSpec spec;

  @Override
  public Integer call() throws InterruptedException {
    service.configureLogging();
    if (webhookUrl == null) {
      runInside();
    } else {
      runOutside(WebhookUrl.parse(webhookUrl));
    }
    return 0;
  }

  private void runOutside(WebhookUrl url) throws InterruptedException {
    Stream.of(
            "--name", "--port", "--external-certificate", "--drain", "--max-cache-age", "--listen")
        .filter(spec.commandLine().getParseResult()::hasMatchedOption)
        .findFirst()
        .ifPresent(
            option -> {
              throw new BadInputException(
                  option + " is for an operator in a pod, not with --webhook-url");
            });
    OutOfClusterOperator operator = OutOfClusterOperator.start(main.cluster.config(), url);
    Runtime.getRuntime().addShutdownHook(new Thread(operator::close));
    serveUntilStopped();
  }

  private void runInside() throws InterruptedException {
    if (!main.environment.containsKey("KUBERNETES_SERVICE_HOST")) {
      throw new BadInputException(
          "Missing required option: '--webhook-url=https://HOST:PORT', as this is not a pod");
    }
    if (port < 1 || port > StatusServer.MAX_PORT) {
      throw new BadInputException("--port must be from 1 to " + StatusServer.MAX_PORT);
    }
    Duration drain = Inputs.seconds("--drain", drainSeconds, 0, MAX_DRAIN_SECONDS);
    Duration maxCacheAge =
        Inputs.seconds("--max-cache-age", maxCacheAgeSeconds, 1, LONGEST_CACHE_AGE_SECONDS);
    Optional<InetSocketAddress> address = service.address();
    Config config = main.cluster.config();
    var installation =
        new Installation(
            requireNonNullElse(config.getNamespace(), "default"), name, externalCertificate);
    try (var replica =
            new InClusterOperator(
                config,
                installation,
                main.environment.getOrDefault("HOSTNAME", ""),
                port,
                maxCacheAge);
        StatusServer _ =
            address
                .map(
                    where ->
                        new StatusServer(
                            where, replica::whyNotAlive, replica::whyNotReady, replica.metrics()))
                .orElse(null)) {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(replica, drain)));
      replica.start();
      serveUntilStopped();
    }
  }

  private static void serveUntilStopped() throws InterruptedException {
    HeapTrimmer.start();
    new CountDownLatch(1).await();
  }

  private static void stop(InClusterOperator replica, Duration drain) {
    try (replica) {
      replica.drain(drain);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
