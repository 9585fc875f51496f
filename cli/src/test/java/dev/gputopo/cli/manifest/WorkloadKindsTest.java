package dev.gputopo.cli.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The pod that each kind of workload gives. The samples follow the projects' API types. */
class WorkloadKindsTest {
  private static final String GPUS = "{limits: {nvidia.com/gpu: 4}}";
  private static final String SPEC =
      "{containers: [{name: main, image: a, resources: " + GPUS + "}]}";
  private static final String LWS_NAME = "leaderworkerset.sigs.k8s.io/name";

  private static String object(String apiVersion, String kind, String spec) {
    return "---\n{apiVersion: %s, kind: %s, metadata: {name: w}, spec: %s}\n"
        .formatted(
            apiVersion,
            kind,
            spec.replace("TEMPLATE", "{spec: SPEC}").replace("SPEC", SPEC).replace("GPUS", GPUS));
  }

  private static ManifestFiles read(String text) {
    return ManifestFiles.read(List.of("-"), new ByteArrayInputStream(text.getBytes(UTF_8)));
  }

  private static List<Workload> workloads(String text) {
    ManifestFiles files = read(text);
    assertThat(files.errors()).isEmpty();
    assertThat(files.notPreviewed()).isEmpty();
    return files.files().getFirst().workloads();
  }

  private static JsonNode container(Workload workload) {
    return workload.pod().at("/spec/containers/0");
  }

  private static String commandLine(Workload workload) {
    return Stream.of("command", "args")
        .flatMap(field -> container(workload).path(field).valueStream())
        .map(JsonNode::asText)
        .collect(joining(" "));
  }

  private static String label(Workload workload, String key) {
    return workload.pod().at("/metadata/labels").path(key).asText();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          batch.volcano.sh/v1alpha1     | Job                       | {tasks: [{replicas: 2, template: TEMPLATE}]}
          serving.kserve.io/v1beta1     | InferenceService          | {predictor: SPEC}
          serving.kserve.io/v1beta1     | InferenceService          | {predictor: {model: {modelFormat: {name: huggingface}, resources: GPUS}}}
          serving.kserve.io/v1beta1     | InferenceService          | {predictor: {triton: {resources: GPUS}}}
          serving.kserve.io/v1alpha1    | ClusterServingRuntime     | SPEC
          serving.kserve.io/v1alpha2    | LLMInferenceService       | {template: SPEC}
          serving.kserve.io/v1alpha2    | LLMInferenceServiceConfig | {template: SPEC}
          serving.knative.dev/v1        | Service                   | {template: {spec: {containers: [{image: a, resources: GPUS}]}}}
          nvidia.com/v1alpha1           | DynamoGraphDeployment     | {services: {a: {resources: {limits: {gpu: "4"}}}}}
          nvidia.com/v1alpha1           | DynamoComponentDeployment | {resources: {limits: {custom: {nvidia.com/gpu: "4"}}}}
          nvidia.com/v1beta1            | DynamoGraphDeployment     | {components: [{name: a, podTemplate: TEMPLATE}]}
          kubeai.org/v1                 | Model                     | {engine: VLLM, resourceProfile: "nvidia-gpu-l4:4"}
          trainer.kubeflow.org/v1alpha1 | TrainJob                  | {runtimeRef: {name: a}, trainer: {resourcesPerNode: GPUS}}
          kubeflow.org/v1               | Notebook                  | {template: TEMPLATE}
          ray.io/v1                     | RayService                | {rayClusterConfig: {workerGroupSpecs: [{template: TEMPLATE}]}}
          grove.io/v1alpha1             | PodCliqueSet              | {template: {cliques: [{spec: {podSpec: SPEC}}]}}
          argoproj.io/v1alpha1          | CronWorkflow              | {workflowSpec: {templates: [{name: a, container: {resources: GPUS}}]}}
          example.com/v1                | Anything                  | {a: [{b: SPEC}]}
          """)
  void theGpusReachThePod(String apiVersion, String kind, String spec) {
    assertThat(workloads(object(apiVersion, kind, spec)))
        .singleElement()
        .satisfies(
            workload -> {
              assertThat(workload.source()).isEqualTo(kind + "/w");
              assertThat(container(workload).at("/resources/limits").path("nvidia.com/gpu").asInt())
                  .isEqualTo(4);
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          apps.nvidia.com/v1alpha1      | NIMService          | {image: {repository: a}}                               | no pod template
          kaito.sh/v1beta1              | Workspace           | {}                                                     | no pod template
          sparkoperator.k8s.io/v1beta2  | SparkApplication    | {executor: {gpu: {name: nvidia.com/gpu, quantity: 2}}} | no pod template
          ome.io/v1beta1                | InferenceService    | {engine: {runner: {resources: GPUS}}}                  | no pod template
          trainer.kubeflow.org/v1alpha1 | TrainJob            | {runtimeRef: {name: torch}}                            | ClusterTrainingRuntime
          serving.kserve.io/v1alpha2    | LLMInferenceService | {baseRefs: [{name: big}]}                              | LLMInferenceServiceConfig big
          serving.kserve.io/v1beta1     | InferenceService    | {predictor: {model: {runtime: ours, resources: GPUS}}} | ServingRuntime
          serving.kserve.io/v1beta1     | InferenceService    | {predictor: {model: {}, workerSpec: {}}}               | workerSpec
          """)
  void whatCannotBePreviewedIsNamedWithTheWayToExplainIt(
      String apiVersion, String kind, String spec, String cause) {
    assertThat(read(object(apiVersion, kind, spec)).notPreviewed())
        .singleElement()
        .asString()
        .contains(kind + "/w", cause, "kubectl get pods");
  }

  @Test
  void objectsThatCreateNoPodGiveNothing() {
    assertThat(
            workloads(
                object("v1", "ResourceQuota", "{hard: {requests.nvidia.com/gpu: 4}}")
                    + object("karpenter.sh/v1", "NodePool", "GPUS")
                    + object("kyverno.io/v1", "ClusterPolicy", "{rules: [{pattern: TEMPLATE}]}")
                    + object(
                        "example.com/v1",
                        "Rule",
                        "{match: {spec: {containers: [{name: a, ports: any}]}}}")
                    + "---\nserver: {containers: [{name: a}], gpu: 2}\n---\n7\n"))
        .isEmpty();
  }

  @Test
  void aServingRuntimeInTheInputGivesTheCommandAndTheServiceExtendsIt() {
    Workload service =
        workloads(
                object(
                        "serving.kserve.io/v1beta1",
                        "InferenceService",
                        "{predictor: {nodeSelector: {a: b}, model: {runtime: w, args: [-tp, '4'],"
                            + " env: [{name: A, value: new}], resources: GPUS}}}")
                    + object(
                        "serving.kserve.io/v1alpha1",
                        "ServingRuntime",
                        "{containers: [{name: kserve-container, command: [vllm, serve], args: [m],"
                            + " env: [{name: A, value: old}, {name: B}]}]}"))
            .getFirst();

    assertThat(commandLine(service)).isEqualTo("vllm serve m -tp 4");
    assertThat(container(service).get("env"))
        .hasToString("[{\"name\":\"A\",\"value\":\"new\"},{\"name\":\"B\"}]");
    assertThat(service.pod().at("/spec/nodeSelector/a").asText()).isEqualTo("b");
    assertThat(service.notes()).isEmpty();
  }

  @Test
  void anLlmServiceWithWorkersHasRanksAndSaysWhatIsAssumed() {
    List<Workload> pods =
        workloads(
            object(
                "serving.kserve.io/v1alpha2",
                "LLMInferenceService",
                "{parallelism: {tensor: 4}, template: SPEC, worker: SPEC, prefill: {template:"
                    + " SPEC}}"));

    assertThat(pods).extracting(pod -> label(pod, LWS_NAME)).containsExactly("w", "w", "");
    assertThat(commandLine(pods.getFirst()))
        .isEqualTo("vllm serve /mnt/models --tensor-parallel-size=4");
    assertThat(pods.getFirst().notes())
        .singleElement()
        .asString()
        .contains("LLMInferenceService", "vllm serve", "kubectl get pods");
  }

  @Test
  void aDynamoServiceRunsItsArgumentsInAShellWithTheGraphsVariables() {
    Workload worker =
        workloads(
                object(
                    "nvidia.com/v1alpha1",
                    "DynamoGraphDeployment",
                    """
                    {envs: [{name: A, value: a}], services: {decode: {multinode: {nodeCount: 2}, envs: [{name: B, value: b}],
                     resources: {limits: {gpu: "2", gpuType: amd.com/gpu}}, extraPodSpec: {hostNetwork: true, mainContainer: {args: [python3 -m dynamo.vllm]}}}}}\
                    """))
            .getFirst();

    assertThat(commandLine(worker)).isEqualTo("/bin/sh -c python3 -m dynamo.vllm");
    assertThat(container(worker).get("env").findValuesAsText("name")).containsExactly("A", "B");
    assertThat(worker.pod().toString())
        .contains("\"amd.com/gpu\":\"2\"", "\"hostNetwork\":true", "/dev/shm", "8Gi");
    assertThat(label(worker, LWS_NAME)).isEqualTo("w-decode");
  }

  @Test
  void aKubeAiModelRunsVllmWithItsArguments() {
    Workload model =
        workloads(
                object(
                    "kubeai.org/v1",
                    "Model",
                    "{engine: VLLM, url: 'hf://a/b', args: [-tp=2], env: {A: b}, resourceProfile:"
                        + " 'amd-gpu-mi300x:2'}"))
            .getFirst();

    assertThat(commandLine(model))
        .isEqualTo("python3 -m vllm.entrypoints.openai.api_server --model=a/b -tp=2");
    assertThat(container(model).toString()).contains("\"amd.com/gpu\":2", "\"value\":\"b\"");
  }

  @Test
  void aTrainJobOverridesItsRuntime() {
    Workload job =
        workloads(
                object(
                        "trainer.kubeflow.org/v1alpha1",
                        "TrainJob",
                        """
                        {runtimeRef: {name: w}, trainer: {command: [torchrun, a.py]}, runtimePatches: [{trainingRuntimeSpec:
                         {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {nodeSelector: {a: b}}}}}}]}}}}]}\
                        """)
                    + object(
                        "trainer.kubeflow.org/v1alpha1",
                        "ClusterTrainingRuntime",
                        "{template: {spec: {replicatedJobs: [{name: node, template: {spec:"
                            + " {template: TEMPLATE}}}]}}}"))
            .getFirst();

    assertThat(commandLine(job)).isEqualTo("torchrun a.py");
    assertThat(job.pod().toString())
        .contains("nvidia.com/gpu", "\"nodeSelector\":{\"a\":\"b\"}", "jobset-name");
  }

  @Test
  void onTheMpiRuntimeTheLauncherGetsATrainJobsCommand() {
    List<Workload> pods =
        workloads(
            object(
                    "trainer.kubeflow.org/v1alpha1",
                    "TrainJob",
                    "{runtimeRef: {name: w}, trainer: {command: [mpirun, a.py], resourcesPerNode:"
                        + " GPUS}}")
                + object(
                    "trainer.kubeflow.org/v1alpha1",
                    "ClusterTrainingRuntime",
                    """
                    {mlPolicy: {mpi: {runLauncherAsNode: true}}, template: {spec: {replicatedJobs: [
                      {name: launcher, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
                        spec: {template: {spec: {containers: [{name: node, image: a}]}}}}},
                      {name: node, template: {spec: {template: {spec: {containers: [{name: node, image: a, command: [sshd]}]}}}}}]}}}\
                    """));

    assertThat(pods.subList(0, 2))
        .allMatch(pod -> pod.pod().toString().contains("nvidia.com/gpu"))
        .map(WorkloadKindsTest::commandLine)
        .containsExactly("mpirun a.py", "sshd");
  }

  @Test
  void aVolcanoJobOfOneReplicaHasTheLabelThatMakesItARank() {
    Workload job =
        workloads(
                object(
                    "batch.volcano.sh/v1alpha1",
                    "Job",
                    "{tasks: [{replicas: 1, template: TEMPLATE}]}"))
            .getFirst();

    assertThat(label(job, "volcano.sh/job-name")).isEqualTo("w");
  }

  @Test
  void rayPodsGetKubeRaysCommandAndSharedMemoryButTheSubmitterDoesNot() {
    List<Workload> pods =
        workloads(
            object(
                "ray.io/v1",
                "RayJob",
                "{submitterPodTemplate: TEMPLATE, rayClusterSpec: {headGroupSpec: {template:"
                    + " TEMPLATE}}}"));

    assertThat(pods.getFirst().pod().toString()).doesNotContain("ray.io", "/dev/shm");
    assertThat(commandLine(pods.getLast())).endsWith("ray start --head --block");
    assertThat(pods.getLast().pod().toString()).contains("ray.io/cluster", "/dev/shm");
  }

  @Test
  void aWrappedObjectKeepsItsControllersLabels() {
    String job =
        "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: inner}, spec: {tasks:"
            + " [{replicas: 2, template: TEMPLATE}]}}";
    Workload wrapped =
        workloads(
                object(
                    "workload.codeflare.dev/v1beta2",
                    "AppWrapper",
                    "{components: [{template: " + job + "}]}"))
            .getFirst();

    assertThat(label(wrapped, "volcano.sh/job-name")).isEqualTo("inner");
  }

  /** Whatever a field of these kinds holds, the result is a pod or a message, never a crash. */
  @Property(seed = "18", tries = 300)
  void aValueOfTheWrongTypeIsNeverACrash(@ForAll Random random) {
    String[] kinds = {
      "serving.kserve.io InferenceService",
      "a LLMInferenceService",
      "a DynamoGraphDeployment",
      "a DynamoComponentDeployment",
      "kubeai.org Model",
      "a TrainJob",
      "a RayJob",
      "batch.volcano.sh Job",
      "argoproj.io Workflow",
      "a JobSet"
    };
    String[] kind = kinds[random.nextInt(kinds.length)].split(" ", -1);

    ManifestFiles files = read(object(kind[0] + "/v1", kind[1], randomValue(random, 0)));

    assertThat(files.files().getFirst().workloads())
        .allMatch(workload -> workload.pod().at("/spec/containers").isArray());
  }

  private static String randomValue(Random random, int depth) {
    String[] fields =
        "predictor model template spec containers env envs args resources limits metadata labels volumes volumeMounts services trainer resourcesPerNode extraPodSpec mainContainer podTemplate tasks templates container worker"
            .split(" ", -1);
    return switch (depth == 0 ? 9 : random.nextInt(depth > 3 ? 5 : 10)) {
      case 0 -> "null";
      case 1 -> "7";
      case 2 -> "[a]";
      case 3 -> "SPEC";
      case 4 -> "TEMPLATE";
      case 5 -> "[" + randomValue(random, depth + 1) + "]";
      default ->
          random
              .ints(0, fields.length)
              .distinct()
              .limit(depth == 0 ? 12 : 5)
              .mapToObj(index -> fields[index] + ": " + randomValue(random, depth + 1))
              .collect(joining(", ", "{", "}"));
    };
  }
}
