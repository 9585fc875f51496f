/*
 * A libnccl.so.2 for tests between nodes. Its ranks really sum their buffers over TCP, through rank 0, on the
 * interface that NCCL_SOCKET_IFNAME names. Every signature and constant comes from NVIDIA's nccl.h.
 *
 * Each node reads its own $FAKE_MACHINE/runtime:
 *   net-rate MBPS               the rate of an all-reduce that this node is in; the slowest counts
 *   net-transport NAME          what the log says; the default is NET/Socket
 *   net-fault hang|corrupt
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <nccl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_RANKS 64

struct ncclComm {
  int ranks, rank, peers[MAX_RANKS];
  unsigned mbps;
  char fault[16];
};

static int listener;

static ncclResult_t warn(const char *text) {
  fprintf(stderr, "\nhost:%d:%d [0] socket.cc:1 NCCL WARN %s\n", getpid(), getpid(), text);
  return ncclSystemError;
}

static int receive(int peer, void *to, size_t bytes) { return recv(peer, to, bytes, MSG_WAITALL) == (ssize_t)bytes; }

static int transmit(int peer, const void *from, size_t bytes) { return send(peer, from, bytes, MSG_NOSIGNAL) == (ssize_t)bytes; }

ncclResult_t ncclGetVersion(int *version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) { return result == ncclSystemError ? "unhandled system error" : "invalid usage"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  struct ifaddrs *one;
  getifaddrs(&one);
  while (one && !(one->ifa_addr && one->ifa_addr->sa_family == AF_INET && !strcmp(one->ifa_name, getenv("NCCL_SOCKET_IFNAME"))))
    one = one->ifa_next;
  if (!one) return warn("Bootstrap : no socket interface found");
  socklen_t size = sizeof(struct sockaddr_in);
  listener = socket(AF_INET, SOCK_STREAM, 0);
  memset(id, 0, sizeof *id);
  return bind(listener, one->ifa_addr, size) || listen(listener, MAX_RANKS) || getsockname(listener, (struct sockaddr *)id, &size)
             ? ncclSystemError
             : ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *out, int ranks, ncclUniqueId id, int rank) {
  ncclComm_t comm = *out = calloc(1, sizeof *comm);
  char line[4096], transport[32] = "NET/Socket";
  comm->ranks = ranks;
  comm->rank = rank;
  snprintf(line, sizeof line, "%s/runtime", getenv("FAKE_MACHINE"));
  FILE *machine = fopen(line, "r");
  while (fgets(line, sizeof line, machine)) {
    sscanf(line, "net-rate %u", &comm->mbps);
    sscanf(line, "net-transport %31s", transport);
    sscanf(line, "net-fault %15s", comm->fault);
  }
  fclose(machine);
  for (int peer = 0; peer < (rank ? 1 : ranks - 1); peer++) {
    comm->peers[peer] = rank ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
    if (rank && connect(comm->peers[peer], (struct sockaddr *)&id, sizeof(struct sockaddr_in))) return warn("socketPollConnect: Connection refused");
    setsockopt(comm->peers[peer], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  }
  fprintf(stderr, "host:%d:%d [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via %s/0\n", getpid(), getpid(), transport);
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t comm, cudaStream_t stream) {
  size_t bytes = count * sizeof(float);
  float *sum = output;
  if (type != ncclFloat32 || operation != ncclSum || stream) return ncclInvalidArgument;
  while (!strcmp(comm->fault, "hang")) pause();
  if (comm->mbps) usleep(bytes / comm->mbps);
  int sound = 1;
  if (comm->rank) {
    sound = transmit(comm->peers[0], input, bytes) && receive(comm->peers[0], sum, bytes);
  } else {
    float *theirs = malloc(bytes);
    memcpy(sum, input, bytes);
    for (int peer = 0; peer < comm->ranks - 1 && (sound = sound && receive(comm->peers[peer], theirs, bytes)); peer++)
      for (size_t i = 0; i < count; i++) sum[i] += theirs[i];
    for (int peer = 0; peer < comm->ranks - 1; peer++) sound = sound && transmit(comm->peers[peer], sum, bytes);
    free(theirs);
  }
  if (!strcmp(comm->fault, "corrupt") && count > 3) ((unsigned *)sum)[count - 3] ^= 1;
  return sound ? ncclSuccess : warn("socketProgress: Connection closed by remote peer");
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  free(comm);
  return ncclSuccess;
}
