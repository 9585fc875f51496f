package dev.gputopo.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JobNameTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          job/                        | batch.kubernetes.io/job-name       | %s
          jobs.batch/                 | job-name                           | %s
          JobSet/                     | jobset.sigs.k8s.io/jobset-name     | %s
          trainjob/                   | jobset.sigs.k8s.io/jobset-name     | %s
          lws/                        | leaderworkerset.sigs.k8s.io/name   | %s
          pytorchjobs.kubeflow.org/   | training.kubeflow.org/job-name     | %s
          mpijob/                     | training.kubeflow.org/job-name     | %s
          raycluster/                 | ray.io/cluster                     | %s
          rayjob/                     | ray.io/cluster                     | %s-raycluster-x7k2p
          jobs.batch.volcano.sh/      | volcano.sh/job-name                | %s
          sts/                        | statefulset.kubernetes.io/pod-name | %s-12
          podgroup/                   | scheduling.x-k8s.io/pod-group      | %s
          workload/                   | kueue.x-k8s.io/pod-group-name      | %s
          ''                          | ray.io/cluster                     | %s
          """)
  void eachKindFindsItsOwnPodsOnly(String kind, String label, String value) {
    var pod =
        new PodJson(
            json(
                "{'metadata':{'labels':{'%s':'%s'}},'spec':{}}"
                    .formatted(label, value.formatted("train"))));
    Supplier<Map<String, String>> group =
        () -> PodParser.info(pod.json()).model().orElseThrow().controllerGroup().identity();
    assertThat(JobName.of(kind + "train").has(pod, group)).isTrue();
    assertThat(JobName.of(kind + "trai").has(pod, group)).isFalse();
  }

  @Test
  void anyOtherKindIsFoundAsThePodsOwner() {
    var pod =
        new PodJson(json("{'metadata':{'ownerReferences':[{'kind':'PodClique','name':'a'}]}}"));
    assertThat(JobName.of("podcliques/a").has(pod, Map::of)).isTrue();
    assertThat(JobName.of("jobset/a").has(pod, Map::of)).isFalse();
  }

  private static ObjectNode json(String text) {
    return new KubernetesSerialization().unmarshal(text.replace('\'', '"'), ObjectNode.class);
  }
}
