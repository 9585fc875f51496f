package dev.gputopo.operator.cache;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ResourceJsonTest {
  private static String read(String json) {
    return ResourceJson.read(json.replace('\'', '"')).toString().replace('"', '\'');
  }

  @Test
  void everythingButTheBulkyFieldsIsKept() {
    assertThat(
            read(
                "{'metadata':{'managedFields':[{}],'name':'a','labels':{'images':'x'}},"
                    + "'spec':{'images':[1.5,null,true]},'status':{'images':[{}],'phase':null}}"))
        .isEqualTo(
            "{'metadata':{'name':'a','labels':{'images':'x'}},"
                + "'spec':{'images':[1.5,null,true]},'status':{'phase':null}}");
  }

  @Test
  void aStatusThatIsNoObjectIsKept() {
    assertThat(read("{'status':'Failure','code':410}"))
        .isEqualTo("{'status':'Failure','code':410}");
  }

  @Test
  void veryDeepOrLongManagedFieldsAreSkipped() {
    String deep = "{'a':".repeat(10_000) + "{'" + "n".repeat(1 << 20) + "':1}" + "}".repeat(10_000);

    assertThat(read("{'metadata':{'managedFields':" + deep + ",'name':'a'}}"))
        .isEqualTo("{'metadata':{'name':'a'}}");
  }

  @Test
  void aPodPastTheReviewsLimitsKeepsItsNameAndNode() {
    ObjectNode pod =
        ResourceJson.read(
            ("{'metadata':{'name':'a'},'spec':{'affinity':{'terms':["
                    + "{},".repeat(740_000)
                    + "{}]},'nodeName':'n'}}")
                .replace('\'', '"'));

    assertThat(pod.at("/spec/affinity/terms").size()).isLessThanOrEqualTo(PodJson.MAX_TOKENS / 2);
    assertThat(PodParser.info(pod))
        .extracting(PodInfo::name, PodInfo::node, PodInfo::model)
        .containsExactly("a", "n", Optional.empty());
  }
}
