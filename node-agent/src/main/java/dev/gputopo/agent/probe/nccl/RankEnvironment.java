package dev.gputopo.agent.probe.nccl;

import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.Vendor;
import java.util.HashMap;
import java.util.Map;

/**
 * Builds a rank's environment, so that the result depends on the candidate and not on the shell.
 */
final class RankEnvironment {
  private RankEnvironment() {}

  static Map<String, String> of(Map<String, String> inherited, NcclSetting setting, Vendor vendor) {
    var environment = new HashMap<>(inherited);
    environment.keySet().removeIf(name -> name.startsWith("NCCL_") || name.startsWith("RCCL_"));
    environment.putAll(setting.variables(vendor));
    // The ranks are on one machine, and send nothing to its network.
    environment.put("NCCL_SOCKET_IFNAME", "lo");
    environment.put("NCCL_IB_DISABLE", "1");
    // With RAS on, the ranks would answer on the port that is used to query the state of a job's
    // own NCCL.
    environment.put("NCCL_RAS_ENABLE", "0");
    // NCCL reads these variables in the same call as its configuration files, before a rank can
    // undo what the files have set.
    environment.putAll(
        Map.of(
            "NCCL_SOCKET_FAMILY",
            "AF_INET",
            "NCCL_NET_PLUGIN",
            "none",
            "NCCL_ENV_PLUGIN",
            "none",
            "NCCL_GDRCOPY_ENABLE",
            "0",
            "NCCL_DEBUG_TIMESTAMP_LEVELS",
            "WARN",
            "NCCL_DEBUG_TIMESTAMP_FORMAT",
            "[%F %T] "));
    return withLog(environment);
  }

  /**
   * Returns the environment for a test between nodes, where the caller's own variables and plugins
   * are under test.
   */
  static Map<String, String> betweenNodes(Map<String, String> inherited, boolean withoutMnnvl) {
    var environment = new HashMap<>(inherited);
    // NCCL_COMM_ID would send every pair to one address, instead of the address of the pair's own
    // first rank.
    environment.remove("NCCL_COMM_ID");
    environment.putIfAbsent("NCCL_RAS_ENABLE", "0");
    if (withoutMnnvl) {
      environment.put("NCCL_MNNVL_ENABLE", "0");
    }
    return withLog(environment);
  }

  private static Map<String, String> withLog(Map<String, String> environment) {
    environment.put("NCCL_DEBUG", "INFO");
    environment.put("NCCL_DEBUG_SUBSYS", "INIT,BOOTSTRAP,ENV");
    // NCCL buffers its standard output, so the last warnings of a hung rank would be lost there.
    environment.put("NCCL_DEBUG_FILE", "/dev/stderr");
    return environment;
  }

  /**
   * Gives the rank its own host ID. NCCL refuses two ranks on one GPU, unless they seem to be on
   * different hosts.
   */
  static Map<String, String> onOwnHost(Map<String, String> environment, int rank) {
    var own = new HashMap<>(environment);
    own.put("NCCL_HOSTID", "gputopo-rank-" + rank);
    return own;
  }
}
