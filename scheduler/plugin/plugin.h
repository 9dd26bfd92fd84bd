/* What libfencil needs of MPI. MPI libraries differ in their types and constants, so libfencil
 * links none of them, and calls a plug-in that was built for the one in use. */
#ifndef FENCIL_MPI_PLUGIN_H
#define FENCIL_MPI_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(modernize-*): this is C. */

/* It changes with each change to this file. */
enum { FENCIL_MPI_PLUGIN_VERSION = 2 };

/* A communicator or a file of MPI, which may be an integer or a pointer. */
typedef intptr_t fencil_mpi_handle;

/* As MPI_User_function. */
typedef void (*fencil_mpi_combine)(void* earlier, void* later, int* count, void* type);

/* A function that returns an int returns MPI's status, which is 0 for success. */
typedef struct fencil_mpi_plugin {
  int version;
  /* The size of one MPI_Request. The caller keeps arrays of them. */
  size_t request_bytes;
  void (*describe_error)(int status, char* text, size_t room);

  int (*start)(void);
  int (*finish)(void);
  /* Whether the level of thread support lets this thread call MPI. */
  int (*may_call)(int* allowed);

  fencil_mpi_handle (*world)(void);
  /* Returns 0 unless `fortran` is the handle of an intracommunicator. */
  fencil_mpi_handle (*from_fortran)(int fortran);
  int (*place)(fencil_mpi_handle comm, int* rank, int* size);
  /* Errors on the copy are returned, and do not end the process. */
  int (*duplicate)(fencil_mpi_handle comm, fencil_mpi_handle* copy);
  int (*split)(fencil_mpi_handle comm, int color, int key, fencil_mpi_handle* part);
  void (*free_comm)(fencil_mpi_handle comm);

  int (*broadcast)(fencil_mpi_handle comm, int root, void* bytes, int count);
  /* In place. */
  int (*least)(fencil_mpi_handle comm, int64_t* numbers, int count);
  int (*gather_numbers)(fencil_mpi_handle comm, uint64_t own, uint64_t* all);
  int (*gather_bytes)(fencil_mpi_handle comm, const void* own, int count, void* all,
                      const int* counts, const int* starts);
  /* Sends sent[r] to rank r unless it is 0, and stores a number from rank r in received[r].
   * `requests` has room for one request for each number that is sent. */
  int (*trade_numbers)(fencil_mpi_handle comm, const uint64_t* sent, uint64_t* received,
                       void* requests);

  /* Combines one record of that many bytes from each rank, in place and in the ranks' order. */
  int (*reduce)(fencil_mpi_handle comm, void* value, int bytes, fencil_mpi_combine combine);

  int (*receive)(fencil_mpi_handle comm, int peer, void* bytes, int count, void* request);
  int (*send)(fencil_mpi_handle comm, int peer, const void* bytes, int count, void* request);
  int (*test_all)(void* requests, int count, int* done);
  int (*wait_all)(void* requests, int count);

  /* Each process opens the file by itself. Closing waits until the bytes are on the disk. */
  int (*open_file)(const char* path, fencil_mpi_handle* file);
  int (*write_file)(fencil_mpi_handle file, int64_t offset, const void* bytes, int count);
  int (*close_file)(fencil_mpi_handle file);
} fencil_mpi_plugin;

/* NOLINTEND(modernize-*) */

#endif
