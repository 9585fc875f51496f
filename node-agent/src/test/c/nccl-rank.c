/*
 * One rank of a job on the real NCCL, under no-gpu.c.
 *
 * usage: nccl-rank ID_FILE RANK RANKS
 * Rank 0 writes the communicator's ID to the file. Each rank prints "started" or NCCL's error. It then
 * takes letters on its standard input, until that ends: a for an all-reduce, and b for a broadcast.
 */
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void check(ncclResult_t result) {
  if (result == ncclSuccess) return;
  printf("failed: %s\n", ncclGetErrorString(result));
  _exit(1);
}

int main(int count, char **words) {
  static float values[256];
  if (count != 4) return 2;
  setvbuf(stdout, NULL, _IOLBF, 0);
  int rank = atoi(words[2]);
  ncclUniqueId id;
  FILE *file = NULL;
  if (rank == 0) {
    check(ncclGetUniqueId(&id));
    file = fopen(words[1], "w");
    fwrite(&id, sizeof id, 1, file);
    fclose(file);
  }
  while (!(file = fopen(words[1], "r")) || !fread(&id, sizeof id, 1, file)) {
    if (file) fclose(file);
    usleep(20000);
  }
  ncclComm_t communicator;
  check(ncclCommInitRank(&communicator, atoi(words[3]), id, rank));
  puts("started");
  for (int letter; (letter = getchar()) != EOF;) {
    if (letter == 'a') check(ncclAllReduce(values, values, 256, ncclFloat, ncclSum, communicator, NULL));
    if (letter == 'b') check(ncclBroadcast(values, values, 256, ncclFloat, 0, communicator, NULL));
    if (letter == '\n') puts("launched");
  }
  _exit(0);
}
