package dev.gputopo.e2e.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.StartedContainer;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.plan.PlanResult;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import dev.gputopo.operator.view.NodeGroups;
import dev.gputopo.operator.view.PolicyOverrideClusterView;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.SecretKeySelector;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Claims, ConfigMaps and Secrets that a pod refers to, on a real API server. */
class ReferencesTest extends ClusterTest {

  @BeforeEach
  void addNodesAndPolicy() {
    addNodes("rtx4090-pair", "rtx3090-two-bridges");
    applyPolicy("{}");
  }

  @AfterEach
  void deleteReferents() {
    boolean hasDra = client.getApiGroup("resource.k8s.io") != null;
    kubectl(
            "",
            "delete",
            (hasDra ? "resourceclaimtemplates,resourceclaims," : "") + "configmaps,secrets",
            "--all",
            "--wait=false")
        .succeeded();
  }

  private static void template(String name, String requests) {
    kubectl(
            "---\n{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: %s}, spec: {spec: {devices: {requests: [%s]}}}}"
                .formatted(name, requests),
            "create",
            "-f",
            "-")
        .succeeded();
  }

  /** Returns the warnings. */
  private static String create(String labels, String claims, String container) {
    return kubectl(
            """
            apiVersion: v1
            kind: Pod
            metadata: {name: p, labels: {%s}}
            spec:
              schedulerName: the-test
              resourceClaims: [%s]
              containers:
                - {name: server, image: i, command: [vllm, serve], args: [model], %s}
            """
                .formatted(labels, claims, container),
            "create",
            "-f",
            "-")
        .succeeded()
        .err();
  }

  private static Pod bound(String node) {
    return bind(client.pods().withName("p").get(), node);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {name: a, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}                                        | ''          | a request for 2
          {name: a, exactly: {deviceClassName: gpu.nvidia.com}}, {name: b, exactly: {deviceClassName: gpu.nvidia.com, count: 2}} | '' | a request for 3
          {name: a, exactly: {deviceClassName: gpu.nvidia.com}}, {name: b, exactly: {deviceClassName: gpu.nvidia.com, count: 2}} | ', request: a' |
          {name: a, exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All}}                             | ''          | a request for 4
          {name: a, firstAvailable: [{name: x, deviceClassName: gpu.nvidia.com}, {name: z, deviceClassName: gpu.nvidia.com, count: 2}]} | '' | a request for 2
          {name: a, exactly: {deviceClassName: gpu.nvidia.com}}, {name: b, exactly: {deviceClassName: dranet, count: 4}} | ''  |
          {name: a, exactly: {deviceClassName: mig.nvidia.com, count: 2}}                                        | ''          |
          {name: a, exactly: {deviceClassName: compute-domain-default-channel.nvidia.com, count: 2}}             | ''          |
          """)
  @Tag("dra")
  void gpusAreCountedFromATemplateByDeviceClass(String requests, String use, String reason) {
    template("t", requests);
    create(
        "",
        "{name: c, resourceClaimTemplateName: t}",
        "resources: {claims: [{name: c" + use + "}]}");
    kubectl("", "delete", "resourceclaimtemplate", "t").succeeded();

    String given = bound("rtx3090-two-bridges").getMetadata().getAnnotations().get(Keys.REASON);

    assertThat(given == null ? null : given.replaceAll(".*(a request for \\d).*", "$1"))
        .isEqualTo(reason);
  }

  @Test
  @Tag("dra")
  void aClaimByNameCountsAndAChannelClaimKeepsMnnvl() {
    addNode("tray", sample("gb200-rack-a"));
    await().until(() -> kubectl("", "get", "gpucliques").out().contains("True"));
    kubectl(
            "---\n"
                + "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpus},"
                + " spec: {devices: {requests: [{name: a, exactly: {deviceClassName:"
                + " gpu.nvidia.com}}]}}}",
            "create",
            "-f",
            "-")
        .succeeded();
    template(
        "channel",
        "{name: a, exactly: {deviceClassName: compute-domain-default-channel.nvidia.com}}");

    create(
        "ray.io/cluster: a",
        "{name: c, resourceClaimName: gpus}, {name: d, resourceClaimTemplateName: channel}",
        "resources: {claims: [{name: c}, {name: d}]}");

    assertThat(StartedContainer.from(bound("tray")).env())
        .containsEntry("NCCL_CUMEM_ENABLE", "1")
        .containsEntry("NCCL_P2P_LEVEL", "NVL")
        .doesNotContainKey("NCCL_MNNVL_ENABLE");
  }

  @Test
  @Tag("dra")
  void aMissingTemplateBlocksNothingAndIsNamed() {
    assertThat(
            create(
                "",
                "{name: c, resourceClaimTemplateName: late}",
                "resources: {claims: [{name: c}]}"))
        .contains("ResourceClaimTemplate 'late' is not there");
  }

  @Test
  void aConfigMapsKeysAreTheUsersAndItsValuesAreNeverShown() {
    kubectl(
            "",
            "create",
            "configmap",
            "settings",
            "--from-literal=P2P_LEVEL=hunter2",
            "--from-literal=TOKEN=hunter2")
        .succeeded();

    String warnings =
        create(
            "",
            "",
            "resources: {limits: {nvidia.com/gpu: 2}}, envFrom: [{prefix: NCCL_, configMapRef:"
                + " {name: settings}}, {configMapRef: {name: absent, optional: true}}]");

    Pod pod = bound("rtx4090-pair");
    assertThat(StartedContainer.from(pod).env())
        .containsOnlyKeys("PYTORCH_CUDA_ALLOC_CONF", "GPUTOPO_ENGINE_FLAG");
    assertThat(warnings + pod).doesNotContain("hunter2", "envFrom's");
  }

  @Test
  void aConfigMapThatMayNotBeReadCostsOnlyAWarning() throws IOException {
    Config config = Kubeconfig.load(cluster.kubeconfig());
    config.setImpersonateUsername("nobody");
    var pod =
        (ObjectNode)
            new ObjectMapper()
                .valueToTree(
                    vllm("p")
                        .editSpec()
                        .editFirstContainer()
                        .addNewEnvFrom()
                        .withNewConfigMapRef("settings", true)
                        .endEnvFrom()
                        .endContainer()
                        .endSpec()
                        .build());
    try (KubernetesClient nobody = Kubeconfig.client(config)) {

      pod.withArray("/spec/containers/0/volumeMounts").addObject().put("mountPath", "/dev/shm");

      PlanResult outcome =
          new PodMutator(
                  new ForwardingClusterView() {
                    @Override
                    public ClusterView cluster() {
                      return new PolicyOverrideClusterView(
                          new LiveClusterView(nobody), List.of(PolicySchema.defaultPolicy()));
                    }

                    @Override
                    public NodeGroups fleet() {
                      return new NodeGroups();
                    }
                  })
              .atCreation(pod, "default")
              .result();

      assertThat(outcome.plan().orElseThrow().containers()).hasSize(1);
      assertThat(outcome.warnings())
          .singleElement()
          .asString()
          .contains("ConfigMap 'settings' cannot be read (status 403)");
    }
  }

  @Test
  void aSecretIsNeverReadAndItsKeysFollowOurSlots() {
    kubectl("", "create", "secret", "generic", "tokens", "--from-literal=NCCL_P2P_LEVEL=SYS")
        .succeeded();

    String warnings =
        create(
            "",
            "",
            "resources: {limits: {nvidia.com/gpu: 2}}, envFrom: [{secretRef: {name: tokens}}]");

    assertThat(warnings).doesNotContain("Secret");
    assertThat(client.pods().withName("p").get().getSpec().getContainers().getFirst().getEnv())
        .filteredOn(entry -> entry.getName().equals("NCCL_P2P_LEVEL"))
        .map(entry -> entry.getValueFrom().getSecretKeyRef())
        .containsExactly(null, new SecretKeySelector("NCCL_P2P_LEVEL", "tokens", true));
    assertThat(StartedContainer.from(bound("rtx4090-pair"))).isEqualTo(StartedContainer.NO_P2P);
  }

  @Test
  void aScriptGetsItsFlagThroughTheApiServer() {
    PodBuilder pod =
        vllm("p")
            .editSpec()
            .editFirstContainer()
            .withCommand("sh", "-c")
            .withArgs("vllm serve model | tee log")
            .endContainer()
            .endSpec();

    StartedContainer started = StartedContainer.from(runOn("rtx4090-pair", pod));

    assertThat(started.argv())
        .isEqualTo("sh -c vllm serve model " + AllReduceFlag.SCRIPT_WORD + " | tee log");
    assertThat(started.env())
        .containsEntry(AllReduceFlag.SCRIPT_VARIABLE, AllReduceFlag.OPTION)
        .containsEntry("PYTORCH_CUDA_ALLOC_CONF", AllocatorConf.EXPANDABLE);
  }

  @Test
  void theDefaultSharedMemoryEarnsAWarningWhereP2pMayBeOff() {
    assertThat(create("", "", "resources: {limits: {nvidia.com/gpu: 2}}"))
        .contains("/dev/shm, which is the default 64 MB");
    assertThat(bound("rtx3090-two-bridges").getMetadata().getAnnotations().get(Keys.REASON))
        .doesNotContain("/dev/shm");
    assertThat(runOn("rtx4090-pair", vllm("q")).getMetadata().getAnnotations().get(Keys.REASON))
        .contains("/dev/shm");
  }

  @Test
  void aNodeThatOffersMoreGpusThanItHasIsSharingThem() {
    cluster.addNode("sliced", 8);
    new NodePublisher(client, "sliced").publish(sample("gb200-rack-a"));
    cluster.addNode("pasted", 8);
    new NodePublisher(client, "pasted").publish(sample("rtx4090-pair"));

    assertThat(StartedContainer.from(runOn("sliced", vllm("p"))))
        .isEqualTo(StartedContainer.UNKNOWN);
    assertThat(StartedContainer.from(runOn("pasted", vllm("q"))))
        .isEqualTo(StartedContainer.NO_P2P);
  }
}
