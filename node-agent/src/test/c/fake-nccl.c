/*
 * A libnccl.so.2 for tests. Every signature and constant comes from NVIDIA's nccl.h. Its ranks are
 * processes, and really sum their buffers through a shared file. It obeys NCCL_P2P_DISABLE,
 * NCCL_P2P_LEVEL, NCCL_NVLS_ENABLE, NCCL_CUMEM_ENABLE and NCCL_HOSTID, and logs as NCCL does.
 *
 * It reads $FAKE_MACHINE/runtime, where a GPU goes by its bus number:
 *   nccl-path LEVEL [BUS BUS]   the nearest level that allows P2P, for all pairs or one; by default none does
 *   nccl-rate PATH MBPS [US]    the bandwidth and the latency of a group in which a pair uses p2p, shm or net;
 *                               the slowest counts. With a line for nvls, NVLS carries the group unless it is off
 *   nccl-start SECONDS          how long ncclCommInitRank takes
 *   nccl-fault WHAT WHEN        WHAT: hang, hang-once, hang-at-start, crash, killed, corrupt, error, no-shm,
 *                               no-multicast or old-driver
 *                               WHEN: always, shm, nvls, cumem, or a LEVEL at which a pair uses P2P
 * Each rank appends its process ID to $FAKE_MACHINE/ranks when it joins a communicator.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <nccl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_RANKS 16
#define SLOT_FLOATS (1 << 20)
#define NEVER 99
#define IS(word, literal) (strcmp(word, literal) == 0)

struct shared {
  atomic_uint arrived;
  unsigned bus[MAX_RANKS];
  char host[MAX_RANKS][64];
  float slots[MAX_RANKS][SLOT_FLOATS];
};

struct ncclComm {
  struct shared *shared;
  unsigned barriers, mbps, microseconds, start_seconds;
  int ranks, rank;
  char fault[16];
};

/* As in NCCL, an empty variable counts as unset. */
static const char *variable(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

static void print(const char *level, const char *text) {
  if (!IS(variable("NCCL_DEBUG", ""), "INFO")) return;
  FILE *log = IS(variable("NCCL_DEBUG_FILE", ""), "/dev/stderr") ? stderr : stdout;
  fprintf(log, "\nsecret-host:%d:%d [0] %s %s\n", getpid(), getpid(), level, text);
}

#define INFO(text) print("NCCL INFO", text)
#define WARN(text) print("init.cc:1 NCCL WARN", text)

static FILE *open_file(const char *name, const char *mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("FAKE_MACHINE"), name);
  return fopen(path, mode);
}

/* NCCL finds the runtime by its name, whichever file the caller loaded. */
static void *runtime(const char *function) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) library = dlopen("libamdhip64.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) abort();
  return dlsym(library, function);
}

static int is_rccl(void) { return runtime("hipInit") != NULL; }

static int level_of(const char *name, int otherwise) {
  const char *names[] = {"LOC", is_rccl() ? "XGMI" : "NVL", "NVB", "PIX", "PXB", "PHB", "SYS"};
  for (int i = 0; i < 7; i++)
    if (IS(name, names[i])) return i;
  return otherwise;
}

static int allowed_level(void) {
  if (IS(variable("NCCL_P2P_DISABLE", ""), "1")) return 0;
  return level_of(variable("NCCL_P2P_LEVEL", ""), level_of("PXB", 0));
}

static int distance(unsigned from, unsigned to) {
  char line[256], name[16];
  unsigned a, b;
  int level = NEVER;
  FILE *machine = open_file("runtime", "r");
  while (fgets(line, sizeof line, machine)) {
    int fields = sscanf(line, "nccl-path %15s %u %u", name, &a, &b);
    if (fields == 1 || (fields == 3 && ((a == from && b == to) || (a == to && b == from)))) level = level_of(name, NEVER);
  }
  fclose(machine);
  return level;
}

static void barrier(ncclComm_t comm) {
  comm->barriers += comm->ranks;
  comm->shared->arrived++;
  while (comm->shared->arrived < comm->barriers) usleep(50);
}

static void choose_transports(ncclComm_t comm) {
  struct shared *shared = comm->shared;
  int p2p_levels = 0, shm = 0, net = 0, nvls = 0, nvls_on = !IS(variable("NCCL_NVLS_ENABLE", "2"), "0");
  for (int a = 0; a < comm->ranks; a++)
    for (int b = 0; b < a; b++) {
      int level = distance(shared->bus[a], shared->bus[b]);
      if (!IS(shared->host[a], shared->host[b])) {
        net = 1;
        INFO("Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0");
      } else if (level <= allowed_level()) {
        p2p_levels |= 1 << level;
        INFO("Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM");
      } else {
        shm = 1;
        INFO("Channel 00 : 0[0] -> 1[1] via SHM/direct/direct");
      }
    }
  char line[256], what[16], when[16];
  FILE *machine = open_file("runtime", "r");
  while (fgets(line, sizeof line, machine)) {
    unsigned mbps, microseconds = 0;
    sscanf(line, "nccl-start %u", &comm->start_seconds);
    if (!nvls && sscanf(line, "nccl-rate %15s %u %u", when, &mbps, &microseconds) >= 2) {
      /* As in NCCL, the P2P variables do not stop NVLS. */
      nvls = IS(when, "nvls") && nvls_on;
      if (nvls) INFO("NVLS comm 0x1 headRank 0 nHeads 2");
      int used = nvls || (IS(when, "shm") && shm) || (IS(when, "net") && net) || (IS(when, "p2p") && p2p_levels);
      if (used && (nvls || !comm->mbps || mbps < comm->mbps)) comm->mbps = mbps;
      if (used && (nvls || microseconds > comm->microseconds)) comm->microseconds = microseconds;
    }
    if (sscanf(line, "nccl-fault %15s %15s", what, when) == 2 &&
        (IS(when, "always") || (IS(when, "shm") && shm) || (p2p_levels >> level_of(when, 0) & 1) ||
         (IS(when, "nvls") && nvls_on) ||
         (IS(when, "cumem") && !IS(variable("NCCL_CUMEM_ENABLE", "1"), "0"))))
      strcpy(comm->fault, what);
  }
  fclose(machine);
}

ncclResult_t ncclGetVersion(int *version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError          ? "unhandled system error (run with NCCL_DEBUG=INFO for details)"
         : result == ncclUnhandledCudaError ? "unhandled cuda error (run with NCCL_DEBUG=INFO for details)"
                                            : "invalid usage (run with NCCL_DEBUG=WARN for details)";
}

/* The file's name is at the very end, so an ID that is cut short or passed wrongly finds nothing. */
#define NAME_OF(id) ((id).internal + NCCL_UNIQUE_ID_BYTES - 32)

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  static int made;
  memset(id, 0xff, sizeof *id);
  snprintf(NAME_OF(*id), 32, "nccl-%d-%d", getpid(), made++);
  FILE *file = open_file(NAME_OF(*id), "w");
  return ftruncate(fileno(file), sizeof(struct shared)) || fclose(file) ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *out, int ranks, ncclUniqueId id, int rank) {
  FILE *file = open_file(NAME_OF(id), "r+"), *joined = open_file("ranks", "a");
  fprintf(joined, "%d\n", getpid());
  fclose(joined);
  if (!file || ranks > MAX_RANKS || rank >= ranks || !IS(variable("NCCL_SOCKET_IFNAME", ""), "lo")) return ncclInvalidArgument;
  ncclComm_t comm = *out = calloc(1, sizeof *comm);
  comm->ranks = ranks;
  comm->rank = rank;
  struct shared *shared = comm->shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
  fclose(file);
  shared->bus[rank] = ((unsigned (*)(void))runtime("fake_current_bus"))();
  snprintf(shared->host[rank], sizeof shared->host[rank], "%s", variable("NCCL_HOSTID", "here"));
  barrier(comm);
  for (int other = 0; other < ranks; other++)
    if (other != rank && shared->bus[other] == shared->bus[rank] && IS(shared->host[other], shared->host[rank])) {
      WARN("Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1a000");
      return ncclInvalidUsage;
    }
  choose_transports(comm);
  sleep(comm->start_seconds);
  while (IS(comm->fault, "hang-at-start")) pause();
  if (IS(comm->fault, "no-multicast")) {
    print("transport/nvls.cc:598 NCCL WARN", "Cuda failure 2 'out of memory'");
    return ncclUnhandledCudaError;
  }
  if (IS(comm->fault, "error")) {
    WARN("socketPollConnect: connect to 10.1.2.3<40000> returned Connection refused");
    return ncclSystemError;
  }
  if (IS(comm->fault, "no-shm")) {
    WARN("Error: failed to extend /dev/shm/nccl-Xy12ab to 9637892 bytes, error: No space left on device (28)");
    return ncclSystemError;
  }
  if (IS(comm->fault, "old-driver")) {
    WARN("Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'");
    return ncclUnhandledCudaError;
  }
  return ncclSuccess;
}

/* Only the last rank fails. The others wait for it forever, as NCCL's kernels do. */
static void fail_if_faulty(ncclComm_t comm) {
  if (comm->rank != comm->ranks - 1) return;
  if (IS(comm->fault, "hang")) WARN("the peer does not answer");
  while (IS(comm->fault, "hang")) pause();
  if (IS(comm->fault, "hang-once") && open_file("has-hung", "wx")) pause();
  if (IS(comm->fault, "crash")) abort();
  if (IS(comm->fault, "killed")) raise(SIGKILL);
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t comm, cudaStream_t stream) {
  if (type != ncclFloat32 || operation != ncclSum || stream) return ncclInvalidArgument;
  fail_if_faulty(comm);
  for (size_t first = 0; first < count; first += SLOT_FLOATS) {
    size_t part = count - first < SLOT_FLOATS ? count - first : SLOT_FLOATS;
    float *restrict sum = (float *)output + first;
    memcpy(comm->shared->slots[comm->rank], (const float *)input + first, part * sizeof(float));
    barrier(comm);
    memcpy(sum, comm->shared->slots[0], part * sizeof(float));
    for (int rank = 1; rank < comm->ranks; rank++)
      for (size_t i = 0; i < part; i++) sum[i] += comm->shared->slots[rank][i];
    barrier(comm);
  }
  /* The lowest bit of one value, on one rank, and only in a large message. */
  if (IS(comm->fault, "corrupt") && comm->rank == comm->ranks - 1 && count > 1 << 16) ((unsigned *)output)[count - 3] ^= 1;
  if (comm->mbps) usleep(comm->microseconds + count * sizeof(float) / comm->mbps);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  munmap(comm->shared, sizeof *comm->shared);
  free(comm);
  return ncclSuccess;
}
