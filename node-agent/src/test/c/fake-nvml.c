/*
 * A libnvidia-ml.so.1 for tests. Every signature, layout and constant comes from NVIDIA's nvml.h.
 *
 * nvmlInit reads the machine from $FAKE_MACHINE/nvml, which FakeMachine.java writes, and each
 * process notes its init and shutdown in $FAKE_MACHINE/calls. With -DOLD_DRIVER the functions and
 * fields of R470 and later are missing.
 */
#include <fcntl.h>
#include <nvml.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MAX_GPUS 16
#define MAX_LINKS 36
#define IS(word, literal) (strcmp(word, literal) == 0)
#define NVIDIA 0x10de
#define IBM 0x1014
#define GPU_MODEL 0x2330
#define SWITCH_MODEL 0x22a3

struct link {
  char state[8], end[8];
  unsigned mbps, bus;
};

struct nvmlDevice_st {
  char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE], access[16], fabric[16], health[16];
  unsigned bus, generation, width, numa, mig, vgpu, clique, status, recovery_action, process, busy_percent, used_mib;
  unsigned char uuid[NVML_GPU_FABRIC_UUID_LEN];
  unsigned long long reasons, counters[NVML_FI_MAX];
  struct link links[MAX_LINKS];
  struct {
    char path[8], p2p[16];
  } peers[MAX_GPUS];
};

static struct nvmlDevice_st gpus[MAX_GPUS];
static unsigned gpu_count, initialised, newest_fabric_version = 3, device_major, device_minor, idles_down;
static char fault[16], faulty_function[64];
static nvmlDevice_t faulty_gpu;

static FILE *open_file(const char *name, const char *mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("FAKE_MACHINE"), name);
  return fopen(path, mode);
}

static void note(const char *what) {
  FILE *calls = open_file("calls", "a");
  if (!calls) return; /* A pod sees the host's files read-only. */
  fprintf(calls, "%s %d\n", what, getpid());
  fclose(calls);
}

static void read_line(const char *line) {
  struct nvmlDevice_st gpu = {0};
  struct link link;
  char uuid[33], path[8], p2p[16];
  unsigned a, b;
  unsigned long long total;
  if (sscanf(line, "gpu %x %u %u %u %u %15s %15s %u %32s %u %15s %95[^\n]", &gpu.bus,
             &gpu.generation, &gpu.width, &gpu.numa, &gpu.mig, gpu.access, gpu.fabric, &gpu.status,
             uuid, &gpu.clique, gpu.health, gpu.name) == 12) {
    for (int i = 0; i < NVML_GPU_FABRIC_UUID_LEN; i++) sscanf(uuid + 2 * i, "%2hhx", &gpu.uuid[i]);
    gpus[gpu_count++] = gpu;
  } else if (sscanf(line, "link %u %u %7s %u %7s %x", &a, &b, link.state, &link.mbps, link.end,
                    &link.bus) == 6) {
    gpus[a].links[b] = link;
  } else if (sscanf(line, "pair %u %u %7s %15s", &a, &b, path, p2p) == 4) {
    strcpy(gpus[a].peers[b].path, path);
    strcpy(gpus[a].peers[b].p2p, p2p);
  } else if (sscanf(line, "process %u %u", &a, &b) == 2) {
    gpus[a].process = b;
  } else if (sscanf(line, "reasons %u %x", &a, &b) == 2) {
    gpus[a].reasons = b;
  } else if (sscanf(line, "counter %u %u %llu", &a, &b, &total) == 3) {
    gpus[a].counters[b] = total;
  } else if (sscanf(line, "busy %u %u", &a, &b) == 2) {
    gpus[a].busy_percent = b;
  } else if (sscanf(line, "used %u %u", &a, &b) == 2) {
    gpus[a].used_mib = b;
  } else if (strncmp(line, "idles-down", 10) == 0) {
    idles_down = 1;
  } else if (sscanf(line, "vgpu %u", &a) == 1) {
    gpus[a].vgpu = 1;
  } else if (sscanf(line, "needs-reset %u", &a) == 1) {
    gpus[a].recovery_action = NVML_GPU_RECOVERY_ACTION_GPU_RESET;
  } else if (sscanf(line, "recovery-action %u %u", &a, &b) == 2) {
    gpus[a].recovery_action = b;
  } else if (sscanf(line, "fault-only-on %u", &a) == 1) {
    faulty_gpu = &gpus[a];
  } else if (sscanf(line, "fault %15s %63s", fault, faulty_function) != 2 &&
             sscanf(line, "device %u %u", &device_major, &device_minor) != 2 &&
             sscanf(line, "fabric-version %u", &newest_fabric_version) != 1) {
    fprintf(stderr, "fake NVML: cannot read: %s", line);
    exit(70);
  }
}

/* A fault is "hang", "crash", "exit" or a result code. */
static nvmlReturn_t enter(const char *function, nvmlDevice_t gpu) {
  if (IS(function, faulty_function) && (!faulty_gpu || !gpu || gpu == faulty_gpu)) {
    while (IS(fault, "hang")) pause();
    if (IS(fault, "crash")) *(volatile int *)(size_t)initialised = 1;
    if (IS(fault, "exit")) exit(3);
    return atoi(fault);
  }
  if (!initialised) return NVML_ERROR_UNINITIALIZED;
  return gpu && IS(gpu->access, "lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

#define ENTER(gpu)                                \
  do {                                            \
    nvmlReturn_t entered = enter(__func__, gpu);  \
    if (entered != NVML_SUCCESS) return entered;  \
  } while (0)

/* As the real library does, makes the control device if it is missing, and has to open it. */
static int reaches_device(void) {
  mknod("/dev/nvidiactl", S_IFCHR | 0666, makedev(device_major, device_minor));
  return close(open("/dev/nvidiactl", O_RDONLY | O_NONBLOCK)) == 0;
}

nvmlReturn_t nvmlInit_v2(void) {
  char line[512];
  FILE *machine = open_file("nvml", "r");
  if (!machine) return NVML_ERROR_DRIVER_NOT_LOADED;
  while (fgets(line, sizeof line, machine)) read_line(line);
  fclose(machine);
  if (device_major && !reaches_device()) return NVML_ERROR_NO_PERMISSION;
  /* NVIDIA's libraries also print to a stream that the caller may be parsing. */
  puts("a remark of the library = 1");
  fflush(stdout);
  initialised = 1;
  note("init");
  ENTER(NULL);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
  ENTER(NULL);
  note("shutdown");
  initialised = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
  ENTER(NULL);
  snprintf(version, length, "580.0.0");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
  ENTER(NULL);
  *count = gpu_count;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *gpu) {
  if (index >= gpu_count) return NVML_ERROR_INVALID_ARGUMENT;
  if (!faulty_gpu || faulty_gpu == &gpus[index]) ENTER(NULL);
  if (IS(gpus[index].access, "gone")) return NVML_ERROR_GPU_IS_LOST;
  if (IS(gpus[index].access, "forbidden")) return NVML_ERROR_NO_PERMISSION;
  *gpu = &gpus[index];
  return NVML_SUCCESS;
}

static void fill_pci(nvmlPciInfo_t *pci, unsigned domain, unsigned bus, unsigned device, unsigned id) {
  *pci = (nvmlPciInfo_t){.domain = domain, .bus = bus, .device = device, .pciDeviceId = id};
  snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, domain, bus, device);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t gpu, nvmlPciInfo_t *pci) {
  ENTER(gpu);
  fill_pci(pci, 0, gpu->bus, 0, GPU_MODEL << 16 | NVIDIA);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t gpu, char *uuid, unsigned length) {
  ENTER(gpu);
  if (length < NVML_DEVICE_UUID_V2_BUFFER_SIZE) return NVML_ERROR_INSUFFICIENT_SIZE;
  sprintf(uuid, "GPU-%08x-feed-4bad-8ace-0123456789ab", gpu->bus);
  return NVML_SUCCESS;
}

/* Whether the last process that copied through fake-gpu.h is still at it. */
static int is_under_load(void) {
  int pid = 0;
  FILE *loaded = open_file("loaded", "r");
  while (loaded && fscanf(loaded, "%d", &pid) == 1) continue;
  if (loaded) fclose(loaded);
  return pid && kill(pid, 0) == 0;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t gpu, nvmlUtilization_t *rates) {
  ENTER(gpu);
  *rates = (nvmlUtilization_t){.gpu = gpu->busy_percent, .memory = 99};
  return NVML_SUCCESS;
}

#ifndef OLD_DRIVER
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t gpu, unsigned *count, nvmlProcessInfo_t *processes) {
  ENTER(gpu);
  if (*count < 2) return NVML_ERROR_INSUFFICIENT_SIZE;
  *count = gpu->process ? 2 : 0;
  for (unsigned i = 0; i < *count; i++) processes[i] = (nvmlProcessInfo_t){.pid = gpu->process + i, .usedGpuMemory = ~0ULL};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t gpu, nvmlMemory_v2_t *memory) {
  ENTER(gpu);
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  memory->total = memory->reserved = memory->free = 80ULL << 30;
  memory->used = (unsigned long long)gpu->used_mib << 20;
  return NVML_SUCCESS;
}
#endif

/* Minor numbers need not follow the indices, so here they run backwards. */
nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t gpu, unsigned *minor) {
  ENTER(gpu);
  *minor = gpu_count - 1 - (gpu - gpus);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t gpu, char *name, unsigned length) {
  ENTER(gpu);
  if (length <= strlen(gpu->name)) return NVML_ERROR_INSUFFICIENT_SIZE;
  strcpy(name, gpu->name);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t gpu, unsigned *current, unsigned *pending) {
  ENTER(gpu);
  *current = gpu->mig ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
  *pending = !*current;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t gpu, nvmlGpuVirtualizationMode_t *mode) {
  ENTER(gpu);
  *mode = gpu->vgpu ? NVML_GPU_VIRTUALIZATION_MODE_VGPU : NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH;
  return NVML_SUCCESS;
}

/* 48 CPUs to a NUMA node, so that the second node's span two words. */
nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t gpu, unsigned words, unsigned long *cpus) {
  ENTER(gpu);
  memset(cpus, 0, words * sizeof *cpus);
  for (unsigned cpu = gpu->numa * 48; cpu < gpu->numa * 48 + 48; cpu++) cpus[cpu / 64] |= 1UL << cpu % 64;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryAffinity(nvmlDevice_t gpu, unsigned words, unsigned long *nodes,
                                         nvmlAffinityScope_t scope) {
  ENTER(gpu);
  if (scope != NVML_AFFINITY_SCOPE_NODE) return NVML_ERROR_INVALID_ARGUMENT;
  memset(nodes, 0, words * sizeof *nodes);
  nodes[0] = 1UL << gpu->numa;
  return NVML_SUCCESS;
}

#define NUMBER(function, value)                            \
  nvmlReturn_t function(nvmlDevice_t gpu, unsigned *out) { \
    ENTER(gpu);                                            \
    *out = value;                                          \
    return NVML_SUCCESS;                                   \
  }
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, (idles_down && !is_under_load() ? 1 : gpu->generation))
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, 5)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, gpu->width)
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, 16)

static nvmlReturn_t find_link(nvmlDevice_t gpu, unsigned number, struct link **link) {
  if (gpu->mig || !gpu->links[0].state[0]) return NVML_ERROR_NOT_SUPPORTED;
  if (number >= MAX_LINKS || !gpu->links[number].state[0]) return NVML_ERROR_INVALID_ARGUMENT;
  *link = &gpu->links[number];
  return IS((*link)->state, "error") ? NVML_ERROR_UNKNOWN : NVML_SUCCESS;
}

#define ENTER_LINK(gpu, number)                           \
  ENTER(gpu);                                             \
  struct link *link;                                      \
  do {                                                    \
    nvmlReturn_t found = find_link(gpu, number, &link);   \
    if (found != NVML_SUCCESS) return found;              \
  } while (0)

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t gpu, unsigned number, nvmlEnableState_t *active) {
  ENTER_LINK(gpu, number);
  *active = IS(link->state, "up") ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
  return NVML_SUCCESS;
}

/* A link that is down still names the device that it is wired to. */
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t gpu, unsigned number, nvmlPciInfo_t *pci) {
  ENTER_LINK(gpu, number);
  if (IS(link->end, "offbus")) return NVML_ERROR_NOT_SUPPORTED;
  if (IS(link->end, "gpu")) fill_pci(pci, 0, link->bus, 0, GPU_MODEL << 16 | NVIDIA);
  if (IS(link->end, "switch")) fill_pci(pci, 0, link->bus, 0, SWITCH_MODEL << 16 | NVIDIA);
  if (IS(link->end, "npu")) fill_pci(pci, 6, link->bus, 0, IBM);
  if (IS(link->end, "hidden")) fill_pci(pci, 0xffffffff, 0xff, 0xff, 0xffffffff);
  if (IS(link->end, "blank")) memset(pci, 0, sizeof *pci);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t gpu, unsigned long long *reasons) {
  ENTER(gpu);
  *reasons = gpu->reasons;
  return NVML_SUCCESS;
}

static nvmlReturn_t field_value(nvmlDevice_t gpu, nvmlFieldValue_t *field) {
  struct link *link;
#ifndef OLD_DRIVER
  /* A counter of the links counts on the last one of eighteen. */
  int per_link = field->fieldId == NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY || field->fieldId == NVML_FI_DEV_NVLINK_ERROR_DL_CRC ||
                 field->fieldId == NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS;
  if (per_link || field->fieldId == NVML_FI_DEV_PCIE_REPLAY_COUNTER || field->fieldId == NVML_FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER ||
      field->fieldId == NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN ||
      field->fieldId == NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN ||
      field->fieldId == NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN) {
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->value.ullVal = !per_link || field->scopeId == 17 ? gpu->counters[field->fieldId] : 0;
    return per_link ? find_link(gpu, field->scopeId, &link) : NVML_SUCCESS;
  }
  if (field->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION) {
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    field->value.uiVal = gpu->recovery_action;
    return NVML_SUCCESS;
  }
#endif
  nvmlReturn_t found = find_link(gpu, field->scopeId, &link);
  if (found != NVML_SUCCESS) return found;
  /* The rest of the union is not cleared. */
  field->value.ullVal = ~0ULL;
  field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
  switch (field->fieldId) {
    case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON:
      field->value.uiVal = link->mbps;
      return NVML_SUCCESS;
    case NVML_FI_DEV_NVLINK_LINK_COUNT:
      field->value.uiVal = 0;
      while (field->value.uiVal < MAX_LINKS && gpu->links[field->value.uiVal].state[0]) field->value.uiVal++;
      return NVML_SUCCESS;
#ifndef OLD_DRIVER
    case NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT:
      field->value.uiVal = 0;
      for (int i = 0; i < MAX_LINKS; i++) field->value.uiVal += IS(gpu->links[i].end, "switch");
      return NVML_SUCCESS;
    case NVML_FI_DEV_NVLINK_GET_SPEED:
      field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
      field->value.ullVal = IS(link->state, "up") ? link->mbps : 0;
      return NVML_SUCCESS;
    case NVML_FI_DEV_NVLINK_GET_STATE:
      field->value.uiVal = IS(link->state, "up")       ? NVML_NVLINK_STATE_ACTIVE
                           : IS(link->state, "asleep") ? NVML_NVLINK_STATE_SLEEP
                                                       : NVML_NVLINK_STATE_INACTIVE;
      return NVML_SUCCESS;
#endif
    default:
      return NVML_ERROR_NOT_SUPPORTED;
  }
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t gpu, int count, nvmlFieldValue_t *fields) {
  ENTER(gpu);
  for (int i = 0; i < count; i++) fields[i].nvmlReturn = field_value(gpu, &fields[i]);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t gpu, nvmlDevice_t peer, nvmlGpuP2PCapsIndex_t index,
                                    nvmlGpuP2PStatus_t *status) {
  ENTER(gpu);
  ENTER(peer);
  const char *p2p = gpu->peers[peer - gpus].p2p;
  int offered = IS(p2p, "ok") ? index == NVML_P2P_CAPS_INDEX_READ || index == NVML_P2P_CAPS_INDEX_WRITE
                              : IS(p2p, "read-only") && index == NVML_P2P_CAPS_INDEX_READ;
  *status = offered ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t gpu, nvmlDevice_t peer,
                                                 nvmlGpuTopologyLevel_t *level) {
  ENTER(gpu);
  ENTER(peer);
  const char *path = gpu->peers[peer - gpus].path;
  *level = IS(path, "PIX")    ? NVML_TOPOLOGY_SINGLE
           : IS(path, "PXB")  ? NVML_TOPOLOGY_MULTIPLE
           : IS(path, "PHB")  ? NVML_TOPOLOGY_HOSTBRIDGE
           : IS(path, "NODE") ? NVML_TOPOLOGY_NODE
                              : NVML_TOPOLOGY_SYSTEM;
  return NVML_SUCCESS;
}

#ifndef OLD_DRIVER
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t gpu, unsigned number,
                                                 nvmlIntNvLinkDeviceType_t *type) {
  ENTER_LINK(gpu, number);
  *type = IS(link->end, "gpu")                                 ? NVML_NVLINK_DEVICE_TYPE_GPU
          : IS(link->end, "npu")                               ? NVML_NVLINK_DEVICE_TYPE_IBMNPU
          : IS(link->end, "switch") || IS(link->end, "offbus") ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                                                               : NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
  return NVML_SUCCESS;
}

#define FILL_REGISTRATION(info, gpu)                                                    \
  do {                                                                                  \
    memcpy((info)->clusterUuid, gpu->uuid, sizeof gpu->uuid);                           \
    (info)->status = gpu->status;                                                       \
    (info)->cliqueId = gpu->clique;                                                     \
    (info)->state = IS(gpu->fabric, "completed")     ? NVML_GPU_FABRIC_STATE_COMPLETED   \
                    : IS(gpu->fabric, "in-progress") ? NVML_GPU_FABRIC_STATE_IN_PROGRESS \
                    : IS(gpu->fabric, "not-started") ? NVML_GPU_FABRIC_STATE_NOT_STARTED \
                                                     : NVML_GPU_FABRIC_STATE_NOT_SUPPORTED; \
  } while (0)

#define HEALTH(field, value) \
  (NVML_GPU_FABRIC_HEALTH_MASK_##field##_##value << NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_##field)
#define HEALTH_IF(field, word) (IS(gpu->health, word) ? HEALTH(field, TRUE) : HEALTH(field, FALSE))

static unsigned health_mask(nvmlDevice_t gpu) {
  if (IS(gpu->health, "unreported")) return 0;
  return HEALTH_IF(DEGRADED_BW, "limited") | HEALTH_IF(ROUTE_RECOVERY, "recovering") |
         HEALTH_IF(ROUTE_UNHEALTHY, "bad-route") | HEALTH_IF(ACCESS_TIMEOUT_RECOVERY, "timeout") |
         (IS(gpu->health, "misconfigured") ? HEALTH(INCORRECT_CONFIGURATION, INVALID_LOCATION)
                                           : HEALTH(INCORRECT_CONFIGURATION, NONE)) |
         HEALTH(PARTITION_ASSIGNED, TRUE);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t gpu, nvmlGpuFabricInfo_t *info) {
  ENTER(gpu);
  FILL_REGISTRATION(info, gpu);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t gpu, nvmlGpuFabricInfoV_t *info) {
  ENTER(gpu);
  if (info->version == nvmlGpuFabricInfo_v3 && newest_fabric_version >= 3) {
    FILL_REGISTRATION(info, gpu);
    info->healthMask = health_mask(gpu);
    info->healthSummary = IS(gpu->health, "unreported") ? NVML_GPU_FABRIC_HEALTH_SUMMARY_NOT_SUPPORTED
                          : IS(gpu->health, "healthy")  ? NVML_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY
                          : IS(gpu->health, "limited")  ? NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY
                                                        : NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY;
  } else if (info->version == nvmlGpuFabricInfo_v2 && newest_fabric_version >= 2) {
    nvmlGpuFabricInfo_v2_t *older = (nvmlGpuFabricInfo_v2_t *)info;
    FILL_REGISTRATION(older, gpu);
    older->healthMask = health_mask(gpu);
  } else {
    return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  }
  return NVML_SUCCESS;
}
#endif
