/*
 * Lets the real libnccl run with no GPU, on x86-64. Preload it, with the library's path in $REAL_NCCL.
 *
 * NCCL links the CUDA runtime statically, so no other library can stand in for that. This one finds the
 * runtime's functions in NCCL's symbol table, and makes each jump to a stub. It sets NCCL's pointers to NVML
 * in the same way. Kernels do nothing, so nothing is summed. All else is real: variables, files, the choice
 * of paths, bootstrap, the socket and shared-memory transports, the log, and the RAS service.
 *
 * The machine is $FAKE_MACHINE/topology.xml, and $FAKE_MACHINE/devices with these lines:
 *   gpu BUS | no-peer INDEX INDEX
 */
#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_GPUS 16

static unsigned buses[MAX_GPUS];
static char no_peer[MAX_GPUS][MAX_GPUS];
static int gpu_count;

static int index_of(unsigned bus) {
  for (int gpu = 0; gpu < gpu_count; gpu++)
    if (buses[gpu] == bus) return gpu;
  abort();
}

/* The probe's ranks choose their GPU through the fake libcuda, and nccl-rank.c through a variable. */
static int current_gpu(void) {
  void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  unsigned (*bus)(void) = cuda ? dlsym(cuda, "fake_current_bus") : NULL;
  return bus ? index_of(bus()) : atoi(getenv("FAKE_GPU") ?: "0");
}

static void *memory(size_t size) {
  return mmap(NULL, size ?: 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* The caller cleans up the arguments, so a stub may leave out the last ones. */
#define STUB(name, parameters, body) \
  static int name parameters {       \
    body;                            \
    return 0;                        \
  }

STUB(nothing, (void), )
STUB(give_zero, (int *out), *out = 0)
STUB(give_zero_second, (void *ignored, int *out), *out = 0)
STUB(give_handle, (void **out), *out = calloc(1, 64))
STUB(give_memory, (void **out, size_t size), *out = memory(size))
STUB(give_peer_memory, (void **out), *out = memory(1UL << 30))
STUB(give_same_pointer, (void **out, void *host), *out = host)
STUB(give_text, (int code, const char **out), *out = "no GPU")
STUB(give_gpu, (int *out), *out = current_gpu())
STUB(give_count, (int *out), *out = gpu_count)
/* From 12.6, NCCL would take host memory from cuMem, which has no stub. */
STUB(give_version, (int *out), *out = 12040)
STUB(give_bus_id, (char *out, int size, int gpu), snprintf(out, size, "0000:%02x:00.0", buses[gpu]))
STUB(give_uuid, (char *out, int gpu), memset(out, buses[gpu], 16))
STUB(give_stream_id, (void *stream, void **out), *out = stream)
STUB(give_peer_access, (int *out, int gpu, int peer), *out = !no_peer[gpu][peer])
STUB(give_kernel, (struct cudaFuncAttributes *out), *out = (struct cudaFuncAttributes){0})
STUB(give_pointer, (struct cudaPointerAttributes *out, void *pointer),
     *out = ((struct cudaPointerAttributes){.type = cudaMemoryTypeDevice, .device = current_gpu(), .devicePointer = pointer}))
STUB(give_properties, (struct cudaDeviceProp *out),
     *out = ((struct cudaDeviceProp){.name = "No GPU", .major = 8, .multiProcessorCount = 108, .totalGlobalMem = 1UL << 36}))
STUB(copy, (void *to, const void *from, size_t size), memmove(to, from, size))
/* New memory is zero already, and writing to it would make it resident. */
STUB(fill, (void *to, int value, size_t size), if (value) memset(to, value, size))
STUB(run_now, (void *stream, void (*function)(void *), void *data), function(data))

static int give_attribute(int *out, int attribute) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *out = 8; break;
    case cudaDevAttrMultiProcessorCount: *out = 108; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *out = 163 << 10; break;
    default: *out = 0;
  }
  return 0;
}

/* An NVML handle is the GPU's index plus one. */
STUB(nvml_by_index, (int gpu, long *handle), *handle = gpu + 1)
STUB(nvml_by_bus, (const char *id, long *handle), *handle = index_of(strtoul(strchr(id, ':') + 1, NULL, 16)) + 1)
STUB(nvml_index, (long handle, int *gpu), *gpu = handle - 1)
STUB(nvml_capability, (long handle, int *major, int *minor), *major = 8; *minor = 0)
STUB(nvml_p2p, (long a, long b, int kind, int *status),
     *status = no_peer[a - 1][b - 1] ? NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED : NVML_P2P_STATUS_OK)
STUB(nvml_pci, (long handle, nvmlPciInfo_t *pci), *pci = (nvmlPciInfo_t){.bus = buses[handle - 1]};
     sprintf(pci->busId, "00000000:%02x:00.0", pci->bus); sprintf(pci->busIdLegacy, "0000:%02x:00.0", pci->bus))

static int unsupported(void) { return NVML_ERROR_NOT_SUPPORTED; }
static const char *text(void) { return "no GPU"; }
static void *stub_for(const char *name, void *otherwise);

static int give_entry(const char *name, void **out, long flags, int *status) {
  *out = stub_for(name, nothing);
  return status ? give_zero(status) : 0;
}

static int give_entry_of_version(const char *name, void **out, int version, long flags, int *status) {
  return give_entry(name, out, flags, status);
}

static const struct {
  void *stub;
  const char *functions;
} STUBS[] = {
    {nothing, " nvmlInit nvmlInit_v2 nvmlShutdown "},
    {give_zero, " cuDeviceGet cuDeviceGetAttribute cuCtxGetDevice "},
    {give_zero_second, " cudaStreamIsCapturing cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3 "},
    {give_handle, " cudaStreamCreateWithFlags cudaStreamCreateWithPriority cudaEventCreate cudaEventCreateWithFlags "
                  "cudaMemPoolCreate cudaGetFuncBySymbol cuCtxGetCurrent "},
    {give_memory, " cudaMalloc cudaMallocAsync cudaMallocFromPoolAsync cudaMallocHost cudaHostAlloc "},
    {give_peer_memory, " cudaIpcOpenMemHandle "},
    {give_same_pointer, " cudaHostGetDevicePointer "},
    {give_text, " cuGetErrorString cuGetErrorName "},
    {text, " cudaGetErrorString cudaGetErrorName nvmlErrorString "},
    {give_gpu, " cudaGetDevice "},
    {give_count, " cudaGetDeviceCount cuDeviceGetCount nvmlDeviceGetCount nvmlDeviceGetCount_v2 "},
    {give_version, " cudaDriverGetVersion cudaRuntimeGetVersion "},
    {give_bus_id, " cudaDeviceGetPCIBusId "},
    {give_uuid, " cuDeviceGetUuid "},
    {give_stream_id, " cudaStreamGetId "},
    {give_peer_access, " cudaDeviceCanAccessPeer "},
    {give_kernel, " cudaFuncGetAttributes "},
    {give_pointer, " cudaPointerGetAttributes "},
    {give_properties, " cudaGetDeviceProperties cudaGetDeviceProperties_v2 "},
    {give_attribute, " cudaDeviceGetAttribute "},
    {give_entry, " cudaGetDriverEntryPoint "},
    {give_entry_of_version, " cudaGetDriverEntryPointByVersion "},
    {copy, " cudaMemcpy cudaMemcpyAsync "},
    {fill, " cudaMemset cudaMemsetAsync "},
    {run_now, " cudaLaunchHostFunc "},
    {nvml_by_index, " nvmlDeviceGetHandleByIndex "},
    {nvml_by_bus, " nvmlDeviceGetHandleByPciBusId "},
    {nvml_index, " nvmlDeviceGetIndex "},
    {nvml_capability, " nvmlDeviceGetCudaComputeCapability "},
    {nvml_p2p, " nvmlDeviceGetP2PStatus "},
    {nvml_pci, " nvmlDeviceGetPciInfo_v3 "},
};

static void *stub_for(const char *name, void *otherwise) {
  char word[256];
  snprintf(word, sizeof word, " %.*s ", 200, name);
  for (size_t at = 0; at < sizeof STUBS / sizeof *STUBS; at++)
    if (strstr(STUBS[at].functions, word)) return STUBS[at].stub;
  return otherwise;
}

static void jump_to(void *stub, unsigned char *function) {
  struct __attribute__((packed)) {
    unsigned char load_r11[2];
    void *address;
    unsigned char jump_r11[3];
  } code = {{0x49, 0xbb}, stub, {0x41, 0xff, 0xe3}};
  size_t in_page = (size_t)function % getpagesize();
  if (mprotect(function - in_page, in_page + sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
  memcpy(function, &code, sizeof code);
}

static void replace(const Elf64_Sym *symbol, const char *name, char *base) {
  const char *pointer = strstr(name, "pfn_nvml");
  if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_value && !strncmp(name, "cuda", 4) && name[4] >= 'A' && name[4] <= 'Z') {
    jump_to(stub_for(name, nothing), (unsigned char *)base + symbol->st_value);
  } else if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && pointer) {
    /* The mangled name of a variable in an anonymous namespace ends with E. */
    char function[200];
    snprintf(function, sizeof function, "%.*s", (int)strlen(pointer) - 5, pointer + 4);
    *(void **)(base + symbol->st_value) = stub_for(function, unsupported);
  }
}

static void read_machine(void) {
  char path[4096], line[64];
  snprintf(path, sizeof path, "%s/topology.xml", getenv("FAKE_MACHINE"));
  setenv("NCCL_TOPO_FILE", path, 0);
  /* Each channel costs time and shared memory, and takes the same paths. */
  setenv("NCCL_MAX_NCHANNELS", "1", 0);
  snprintf(path, sizeof path, "%s/devices", getenv("FAKE_MACHINE"));
  FILE *devices = fopen(path, "r");
  for (unsigned a, b; fgets(line, sizeof line, devices);) {
    if (sscanf(line, "gpu %x", &a) == 1) buses[gpu_count++] = a;
    if (sscanf(line, "no-peer %u %u", &a, &b) == 2) no_peer[a][b] = no_peer[b][a] = 1;
  }
  fclose(devices);
}

__attribute__((constructor)) static void start(void) {
  struct link_map *loaded;
  void *nccl = dlopen(getenv("REAL_NCCL"), RTLD_NOW);
  if (!nccl || dlinfo(nccl, RTLD_DI_LINKMAP, &loaded)) {
    fprintf(stderr, "no-gpu: %s\n", dlerror());
    _exit(70);
  }
  read_machine();
  int file = open(loaded->l_name, O_RDONLY);
  size_t size = lseek(file, 0, SEEK_END);
  char *elf = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  const Elf64_Shdr *sections = (void *)(elf + ((Elf64_Ehdr *)elf)->e_shoff);
  for (int at = 0; at < ((Elf64_Ehdr *)elf)->e_shnum; at++) {
    if (sections[at].sh_type != SHT_SYMTAB) continue;
    const Elf64_Sym *symbols = (void *)(elf + sections[at].sh_offset);
    const char *names = elf + sections[sections[at].sh_link].sh_offset;
    for (size_t one = 0; one < sections[at].sh_size / sizeof *symbols; one++)
      replace(&symbols[one], names + symbols[one].st_name, (char *)loaded->l_addr);
  }
  munmap(elf, size);
  close(file);
}
