/* Prints the process's mappings, and starts no MPI. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; maps && (byte = getc(maps)) != EOF;) putchar(byte);
    return MPI_Initialized(&(int){0});
}
