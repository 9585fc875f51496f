package dev.gputopo.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.Pods;
import dev.gputopo.operator.mutation.pod.AffinityPaths;
import dev.gputopo.operator.mutation.pod.PodParser;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.openjdk.jol.info.GraphLayout;

class NamespaceQuotaTest {
  static {
    // JOL needs this to look inside records.
    System.setProperty("jol.magicFieldOffset", "true");
  }

  private static final List<String> FIELDS =
      List.of(
          "/metadata/labels",
          "/metadata/annotations",
          "/spec/nodeSelector",
          "/spec/containers/0/resources/limits",
          "/spec/tolerations",
          "/spec/containers",
          "/spec/containers/0/env",
          "/spec/containers/0/args",
          "/spec/containers/0/envFrom",
          "/spec/schedulingGates",
          "/spec/resourceClaims",
          AffinityPaths.REQUIRED_NODE_TERMS,
          AffinityPaths.REQUIRED_NODE_TERMS + "/0/matchExpressions",
          AffinityPaths.REQUIRED_NODE_TERMS + "/0/matchExpressions/0/values");

  private static NamespaceQuota<PodInfo> quota(long namespaceBytes) {
    return new NamespaceQuota<>(
        PodInfo::sharedParts, PodInfo::withoutModel, namespaceBytes, 4 * namespaceBytes);
  }

  private static PodInfo large(Random random) {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withObject("/metadata").put("namespace", "a").withObject("/labels").put(Keys.POLICY, "p");
    for (String field : FIELDS) {
      int length = 1 << random.nextInt(12);
      for (int count = random.nextInt(4) == 0 ? 1 << random.nextInt(12) : 0; count > 0; count--) {
        String text = Long.toString(random.nextLong(), 36) + "x".repeat(length * 16 / (count + 15));
        if (FIELDS.indexOf(field) < 4) {
          pod.withObject(field)
              .put(
                  List.of("", "gputopo.dev/", "gputopo.dev/server.", "ray.io/").get(count % 4)
                      + text,
                  text);
        } else if (field.endsWith("args") || field.endsWith("values")) {
          pod.withArray(field).add(text);
        } else {
          pod.withArray(field)
              .addObject()
              .put("name", "NCCL_" + text)
              .put("key", text)
              .put("value", text)
              .withObject("/resources/limits")
              .put("nvidia.com/gpu", 2);
        }
      }
    }
    return PodParser.info(ResourceJson.read(pod.toString()));
  }

  /**
   * JOL measures the real objects. What an ordinary pod also holds, such as constants, is left out.
   */
  @Property(tries = 150, seed = "26")
  void aPodThatIsLargeInEveryFieldKeepsAFewKilobytes(@ForAll long seed) {
    PodInfo ordinary = Pods.stored(Pods.pod(Pods.VLLM));

    PodInfo kept = quota(1 << 20).take("a", large(new Random(seed)));

    assertThat(
            GraphLayout.parseInstance(kept, ordinary).totalSize()
                - GraphLayout.parseInstance(ordinary).totalSize())
        .isLessThan(NamespaceQuota.OBJECT_BYTES + 2048);
  }

  @Test
  void aFullNamespaceLeavesRoomForAnotherAndFreesItsOwn() {
    NamespaceQuota<PodInfo> quota = quota(64 << 10);
    PodInfo pod = Pods.stored(Pods.pod(Pods.VLLM));
    int taken = 0;
    while (quota.take("greedy", pod) != null) {
      taken++;
    }

    assertThat(taken).isBetween(50, 250);
    assertThat(quota.refusals()).containsOnlyKeys("greedy");
    assertThat(quota.take("other", pod)).isSameAs(pod);
    quota.giveBack("greedy", pod);
    assertThat(quota.take("greedy", pod)).isSameAs(pod);
  }
}
