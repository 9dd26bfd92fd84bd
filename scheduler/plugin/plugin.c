/* fencil's plug-in for MPI. `fencil mpi-plugin` builds it for the MPI of your system. */
#include "plugin.h"

#include <mpi.h>
#include <stdio.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): a handle is a pointer in some MPIs. */

static void describe_error(int status, char* text, size_t room) {
  char whole[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, whole, &length);
  snprintf(text, room, "%s", whole);
}

static int start(void) {
  int provided = 0;
  /* The thread that creates a runtime need not be the one that uses it. */
  return MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
}

static int may_call(int* allowed) {
  int level = 0;
  /* MPI allows these two queries on any thread. */
  const int status = MPI_Query_thread(&level);
  *allowed = level >= MPI_THREAD_SERIALIZED;
  return status != MPI_SUCCESS || *allowed ? status : MPI_Is_thread_main(allowed);
}

static fencil_mpi_handle world(void) { return (fencil_mpi_handle)MPI_COMM_WORLD; }

static fencil_mpi_handle from_fortran(int fortran) {
  MPI_Comm comm = MPI_Comm_f2c(fortran);
  int joins_groups = 0;
#ifdef MPICH
  /* MPICH would end the process over a handle of another kind. Six bits say what a handle is, and
   * the first two of them are 0 in an invalid one. */
  const unsigned kind = (unsigned)fortran >> 26;
  if (kind >> 4 == 0 || (kind & 15) != ((unsigned)MPI_COMM_WORLD >> 26 & 15)) return 0;
#endif
  if (!comm || comm == MPI_COMM_NULL) return 0;
  if (MPI_Comm_test_inter(comm, &joins_groups) != MPI_SUCCESS || joins_groups) return 0;
  return (fencil_mpi_handle)comm;
}

static int place(fencil_mpi_handle comm, int* rank, int* size) {
  const int status = MPI_Comm_rank((MPI_Comm)comm, rank);
  return status != MPI_SUCCESS ? status : MPI_Comm_size((MPI_Comm)comm, size);
}

static int duplicate(fencil_mpi_handle comm, fencil_mpi_handle* copy) {
  MPI_Comm made = MPI_COMM_NULL;
  const int status = MPI_Comm_dup((MPI_Comm)comm, &made);
  *copy = (fencil_mpi_handle)made;
  return status != MPI_SUCCESS ? status : MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
}

static int split(fencil_mpi_handle comm, int color, int key, fencil_mpi_handle* part) {
  MPI_Comm made = MPI_COMM_NULL;
  const int status = MPI_Comm_split((MPI_Comm)comm, color, key, &made);
  *part = (fencil_mpi_handle)made;
  return status;
}

static void free_comm(fencil_mpi_handle comm) {
  MPI_Comm own = (MPI_Comm)comm;
  MPI_Comm_free(&own);
}

static int broadcast(fencil_mpi_handle comm, int root, void* bytes, int count) {
  return MPI_Bcast(bytes, count, MPI_BYTE, root, (MPI_Comm)comm);
}

static int least(fencil_mpi_handle comm, int64_t* numbers, int count) {
  return MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_INT64_T, MPI_MIN, (MPI_Comm)comm);
}

static int gather_numbers(fencil_mpi_handle comm, uint64_t own, uint64_t* all) {
  return MPI_Allgather(&own, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, (MPI_Comm)comm);
}

static int gather_bytes(fencil_mpi_handle comm, const void* own, int count, void* all,
                        const int* counts, const int* starts) {
  return MPI_Allgatherv(own, count, MPI_BYTE, all, counts, starts, MPI_BYTE, (MPI_Comm)comm);
}

/* GCC takes MPICH's constant for an empty array, unless it cannot see the value. */
static MPI_Status* volatile no_statuses = MPI_STATUSES_IGNORE;

static int receive_number(MPI_Comm comm, int tag, uint64_t* received) {
  int has_come = 0;
  MPI_Status message;
  const int status = MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &has_come, &message);
  if (status != MPI_SUCCESS || !has_come) return status;
  return MPI_Recv(&received[message.MPI_SOURCE], 1, MPI_UINT64_T, message.MPI_SOURCE, tag, comm,
                  &message);
}

/* A rank does not know who sends to it. So it listens until a barrier ends, which each rank enters
 * once its own numbers have been received. */
static int trade_numbers(fencil_mpi_handle handle, const uint64_t* sent, uint64_t* received,
                         void* requests) {
  enum { TAG = 1 };
  MPI_Comm comm = (MPI_Comm)handle;
  MPI_Request* sends = (MPI_Request*)requests;
  MPI_Request barrier = MPI_REQUEST_NULL;
  int size = 0;
  int count = 0;
  int all_sent = 0;
  int done = 0;
  int status = MPI_Comm_size(comm, &size);
  for (int peer = 0; peer < size && status == MPI_SUCCESS; ++peer) {
    if (sent[peer] != 0)
      status = MPI_Issend(&sent[peer], 1, MPI_UINT64_T, peer, TAG, comm, &sends[count++]);
  }
  while (!done && status == MPI_SUCCESS) {
    status = receive_number(comm, TAG, received);
    if (status != MPI_SUCCESS) break;
    if (all_sent) {
      status = MPI_Testall(1, &barrier, &done, no_statuses);
    } else {
      status = MPI_Testall(count, sends, &all_sent, no_statuses);
      if (status == MPI_SUCCESS && all_sent) status = MPI_Ibarrier(comm, &barrier);
    }
  }
  return status;
}

/* It keeps nothing, since MPICH prints a warning if a host ends MPI while a datatype exists. */
static int reduce(fencil_mpi_handle comm, void* value, int bytes, fencil_mpi_combine combine) {
  MPI_Op operation = MPI_OP_NULL;
  MPI_Datatype record = MPI_DATATYPE_NULL;
  int status = MPI_Op_create((MPI_User_function*)combine, 0, &operation);
  if (status == MPI_SUCCESS) status = MPI_Type_contiguous(bytes, MPI_BYTE, &record);
  if (status == MPI_SUCCESS) status = MPI_Type_commit(&record);
  if (status == MPI_SUCCESS)
    status = MPI_Allreduce(MPI_IN_PLACE, value, 1, record, operation, (MPI_Comm)comm);
  if (record != MPI_DATATYPE_NULL) MPI_Type_free(&record);
  if (operation != MPI_OP_NULL) MPI_Op_free(&operation);
  return status;
}

static int start_receive(fencil_mpi_handle comm, int peer, void* bytes, int count, void* request) {
  return MPI_Irecv(bytes, count, MPI_BYTE, peer, 0, (MPI_Comm)comm, (MPI_Request*)request);
}

static int start_send(fencil_mpi_handle comm, int peer, const void* bytes, int count,
                      void* request) {
  return MPI_Isend(bytes, count, MPI_BYTE, peer, 0, (MPI_Comm)comm, (MPI_Request*)request);
}

static int test_all(void* requests, int count, int* done) {
  return MPI_Testall(count, (MPI_Request*)requests, done, no_statuses);
}

static int wait_all(void* requests, int count) {
  return MPI_Waitall(count, (MPI_Request*)requests, no_statuses);
}

static int open_file(const char* path, fencil_mpi_handle* file) {
  MPI_File made = MPI_FILE_NULL;
  const int status = MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_WRONLY, MPI_INFO_NULL, &made);
  *file = (fencil_mpi_handle)made;
  return status;
}

static int write_file(fencil_mpi_handle file, int64_t offset, const void* bytes, int count) {
  MPI_Status outcome;
  int written = 0;
  int status = MPI_File_write_at((MPI_File)file, offset, bytes, count, MPI_BYTE, &outcome);
  if (status == MPI_SUCCESS) status = MPI_Get_count(&outcome, MPI_BYTE, &written);
  /* Open MPI reports a full disk only by the count. */
  return status == MPI_SUCCESS && written != count ? MPI_ERR_IO : status;
}

static int close_file(fencil_mpi_handle file) {
  MPI_File own = (MPI_File)file;
  const int synced = MPI_File_sync(own);
  const int closed = MPI_File_close(&own);
  return synced != MPI_SUCCESS ? synced : closed;
}

/* NOLINTEND(performance-no-int-to-ptr) */

const fencil_mpi_plugin fencil_mpi = {
    .version = FENCIL_MPI_PLUGIN_VERSION,
    .request_bytes = sizeof(MPI_Request),
    .describe_error = describe_error,
    .start = start,
    .finish = MPI_Finalize,
    .may_call = may_call,
    .world = world,
    .from_fortran = from_fortran,
    .place = place,
    .duplicate = duplicate,
    .split = split,
    .free_comm = free_comm,
    .broadcast = broadcast,
    .least = least,
    .gather_numbers = gather_numbers,
    .gather_bytes = gather_bytes,
    .trade_numbers = trade_numbers,
    .reduce = reduce,
    .receive = start_receive,
    .send = start_send,
    .test_all = test_all,
    .wait_all = wait_all,
    .open_file = open_file,
    .write_file = write_file,
    .close_file = close_file,
};
