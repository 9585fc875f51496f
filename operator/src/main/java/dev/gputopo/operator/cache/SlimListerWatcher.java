package dev.gputopo.operator.cache;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListMetaBuilder;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.dsl.internal.AbstractWatchManager;
import io.fabric8.kubernetes.client.impl.BaseClient;
import io.fabric8.kubernetes.client.informers.impl.ListerWatcher;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The list and watch calls of one informer, like client-go's {@code ListWatch}. It reduces each
 * object as it is read, so the informer never holds a whole one.
 */
final class SlimListerWatcher<T>
    implements ListerWatcher<SlimResource<T>, DefaultKubernetesResourceList<SlimResource<T>>> {
  private static final Logger LOG = LoggerFactory.getLogger(ResourceCache.class);

  /**
   * The length of one watch request. The watchdog waits half as long again, so a dead connection is
   * noticed within 30 s.
   */
  private static final Duration WATCH_TIME = Duration.ofSeconds(20);

  /** The first attempt has a short time-out, because it may get a dead connection from the pool. */
  private static final Duration FIRST_LIST_TIMEOUT = Duration.ofSeconds(10);

  /**
   * Retries wait as long as the API server itself allows, because a list with selectors can take
   * that long in a large cluster.
   */
  private static final Duration LONGEST_LIST_TIMEOUT = Duration.ofSeconds(60);

  final Freshness freshness = new Freshness();
  final FailureLog failures;

  private final KubernetesClient client;
  private final String name;
  private final ResourceQuery query;
  private final Function<SlimResource<ObjectNode>, Optional<SlimResource<T>>> reduce;
  private final Function<String, Optional<SlimResource<T>>> stored;
  private final Optional<NamespaceQuota<T>> quota;

  SlimListerWatcher(
      KubernetesClient client,
      String name,
      ResourceQuery query,
      Function<SlimResource<ObjectNode>, Optional<SlimResource<T>>> reduce,
      Function<String, Optional<SlimResource<T>>> stored,
      Optional<NamespaceQuota<T>> quota) {
    this.quota = quota;
    this.client = client;
    this.name = name;
    this.query = query;
    this.reduce = reduce;
    this.stored = stored;
    failures = new FailureLog(LOG, "list and watch " + name);
  }

  @Override
  public CompletableFuture<DefaultKubernetesResourceList<SlimResource<T>>> submitList(
      ListOptions options) {
    return CompletableFuture.supplyAsync(
        () -> page(requireNonNullElse(options.getContinue(), "")),
        task -> Thread.ofPlatform().daemon().name("list " + name).start(task));
  }

  // The client hands over SlimResource<ObjectNode>, and the informer gets only reduced ones.
  @SuppressWarnings({"unchecked", "rawtypes"})
  @Override
  public CompletableFuture<AbstractWatchManager<SlimResource<T>>> submitWatch(
      ListOptions options, Watcher<SlimResource<T>> informer) {
    options.setTimeoutSeconds(WATCH_TIME.toSeconds());
    options.setLabelSelector(query.labels());
    options.setFieldSelector(query.fields());
    var watchdog =
        new WatchWatchdog<SlimResource<ObjectNode>>(
            WATCH_TIME,
            informer,
            (action, object) -> forward(action, object, informer),
            (why, workedUntil) -> {
              freshness.currentAt(workedUntil);
              LOG.info("listing {} again, as the watch has ended: {}", name, why);
            });
    var resource =
        new ResourceDefinitionContext.Builder()
            .withGroup(query.group())
            .withVersion(query.version())
            .withPlural(query.plural())
            .withKind(query.plural())
            .withNamespaced(!query.namespace().isEmpty())
            .build();
    var operation =
        client
            .adapt(BaseClient.class)
            .newHasMetadataOperation(
                resource, SlimResource.class, DefaultKubernetesResourceList.class);
    var scoped =
        (ListerWatcher)
            (query.namespace().isEmpty()
                ? operation.inAnyNamespace()
                : operation.inNamespace(query.namespace()));
    freshness.watching();
    CompletableFuture<AbstractWatchManager<SlimResource<T>>> watch =
        scoped.submitWatch(options, watchdog);
    return watch.whenComplete(
        (opened, failure) -> {
          if (failure == null) {
            failures.succeeded();
            watchdog.guard(opened);
          } else {
            freshness.currentAt(System.nanoTime());
          }
        });
  }

  @Override
  public Long getLimit() {
    return PagedList.PAGE_SIZE;
  }

  @Override
  public int getWatchReconnectInterval() {
    return InformerClient.FIRST_RETRY_MILLIS;
  }

  @Override
  public String getApiEndpointPath() {
    return name;
  }

  @Override
  public Config getConfig() {
    return client.getConfiguration();
  }

  private DefaultKubernetesResourceList<SlimResource<T>> page(String from) {
    var items = new ArrayList<SlimResource<T>>();
    freshness.attempted();
    if (from.isEmpty()) {
      quota.ifPresent(NamespaceQuota::reset);
    }
    PagedList.PageEnd end =
        PagedList.page(
            client,
            query,
            from,
            failures.current().isEmpty() ? FIRST_LIST_TIMEOUT : LONGEST_LIST_TIMEOUT,
            object -> reduce.apply(SlimResource.of(object)).ifPresent(items::add));
    var page = new DefaultKubernetesResourceList<SlimResource<T>>();
    page.setItems(items);
    page.setMetadata(
        new ListMetaBuilder()
            .withResourceVersion(end.resourceVersion())
            .withContinue(end.next())
            .build());
    return page;
  }

  /**
   * Passes an event to the informer. If the reducer keeps nothing of the object, it is reported as
   * deleted.
   */
  private void forward(
      Watcher.Action action, SlimResource<ObjectNode> object, Watcher<SlimResource<T>> informer) {
    if (action == Watcher.Action.BOOKMARK) {
      return;
    }
    quota.ifPresent(
        limit ->
            stored
                .apply(object.key())
                .ifPresent(last -> limit.giveBack(last.namespace(), last.value())));
    Optional<SlimResource<T>> kept =
        action == Watcher.Action.DELETED ? Optional.empty() : reduce.apply(object);
    if (kept.isPresent()) {
      informer.eventReceived(action, kept.get());
    } else {
      stored
          .apply(object.key())
          .ifPresent(last -> informer.eventReceived(Watcher.Action.DELETED, last));
    }
  }
}
