/* An OpenCL layer that reports calls to the recorder, and makes the calls that it asks for.
 *
 * Every parameter of OpenCL is an integer or a pointer, so on 64-bit Linux one type serves for all
 * functions, and no OpenCL header is needed. link.py is the other end. It defines the capitalised
 * names, and HOOKS, which lists the place in the dispatch table and the manner of each function.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

typedef uint64_t word;
#define EACH(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13)
#define PARAMETER(i) word a##i
#define ARGUMENT(i) a##i
#define ELEMENT(i) arguments[i]
typedef word (*function)(EACH(PARAMETER));

static function next[SLOTS], hooks[SLOTS];
/* Whoever holds the gate may use the connection. No other thread can enqueue meanwhile. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int holds_gate;
static int connection = -1, has_tried;
static ino_t identity;
static struct { _Atomic word enqueues, callbacks; } unfinished;

static word call(word slot, const word *arguments) {
  return next[slot] ? next[slot](EACH(ELEMENT)) : (word)-1;
}

/* Sends or receives all the bytes. After a failure, the program runs on without the recorder. */
static int transfer(int is_sent, const void *data, size_t size) {
  for (char *rest = (char *)data; size && connection >= 0;) {
    ssize_t n = is_sent ? send(connection, rest, size, MSG_NOSIGNAL) : recv(connection, rest, size, 0);
    if (n > 0)
      rest += n, size -= n;
    else if (n == 0 || errno != EINTR)
      close(connection), connection = -1;
  }
  return connection >= 0;
}

/* Forgets the connection if the program has closed it, since its number may now be another file's. */
static void check_connection(void) {
  struct stat status;
  if (connection >= 0 && (fstat(connection, &status) || status.st_ino != identity))
    connection = -1, has_tried = 0;
}

static void ensure_connection(void) {
  check_connection();
  const char *name = has_tried ? NULL : getenv(VARIABLE);
  has_tried = 1;
  if (!name) return;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct ucred peer;
  struct stat status;
  socklen_t size = sizeof peer;
  strncpy(address.sun_path + 1, name, sizeof address.sun_path - 2);
  int first = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  connection = fcntl(first, F_DUPFD_CLOEXEC, 10), close(first); /* never in a closed stdout's place */
  if (connect(connection, (struct sockaddr *)&address, sizeof address) ||
      getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != geteuid() ||
      fstat(connection, &status))
    close(connection), connection = -1;
  else
    identity = status.st_ino;
  word counters = (word)&unfinished;
  transfer(1, &counters, sizeof counters);
}

static void after_fork(void) {
  check_connection();
  if (connection >= 0) close(connection);
  connection = -1, has_tried = 0, unfinished.enqueues = unfinished.callbacks = 0;
  pthread_mutex_init(&gate, NULL);
}

/* Does what the recorder asks, until it says GO_ON or AGAIN. It may make the program's own call. */
static word serve(word *result, int *is_made) {
  struct { word slot, is_own, pointers, indirect, sent, wanted, arguments[WORDS]; } request;
  while (transfer(0, &request, sizeof request)) {
    word *arguments = request.arguments;
    if (request.slot == GO_ON || request.slot == AGAIN) return request.slot;
    if (request.slot == PEEK || request.slot == PEEK_TEXT) {
      word size = request.slot == PEEK ? arguments[1] : strlen((char *)arguments[0]);
      transfer(1, &size, sizeof size), transfer(1, (void *)arguments[0], size);
      continue;
    }
    char *room = calloc(request.sent + request.wanted + 1, 1);
    if (!room) {
      close(connection), connection = -1;
    } else if (transfer(0, room, request.sent)) {
      word cells[WORDS];
      for (int i = 0; i < WORDS; i++) {
        if (request.pointers >> i & 1) arguments[i] += (word)room;
        if (request.indirect >> i & 1) cells[i] = arguments[i], arguments[i] = (word)&cells[i];
      }
      word answer = call(request.slot, arguments);
      if (request.is_own) *result = answer, *is_made = 1;
      transfer(1, &answer, sizeof answer), transfer(1, room + request.sent, request.wanted);
    }
    free(room);
  }
  return GO_ON;
}

static word hook(word slot, int manner, const word *arguments) {
  if (holds_gate) return call(slot, arguments);
  int is_made = !(manner & BEFORE);
  struct { word slot, result, size, arguments[WORDS]; } report = {.slot = slot};
  memcpy(report.arguments, arguments, sizeof report.arguments);
  if (is_made) report.result = call(slot, arguments);
  if (manner & WITH_VALUE && !(int32_t)report.result && arguments[3]) report.size = arguments[2];
  for (word reply = AGAIN; reply == AGAIN;) {
    pthread_mutex_lock(&gate), holds_gate = 1;
    ensure_connection();
    transfer(1, &report, sizeof report), transfer(1, (void *)arguments[3], report.size);
    reply = manner & WAITS ? serve(&report.result, &is_made) : GO_ON;
    if (manner & ENQUEUES && !is_made && reply == GO_ON) unfinished.enqueues++;
    holds_gate = 0, pthread_mutex_unlock(&gate);
    if (reply == AGAIN) usleep(1000); /* so that the threads at the gate get through */
  }
  if (is_made) return report.result;
  word result = call(slot, arguments);
  if (manner & ENQUEUES) unfinished.enqueues--;
  return result;
}

#define DEFINE(slot, manner) \
  static word hook_##slot(EACH(PARAMETER)) { return hook(slot, manner, (word[]){EACH(ARGUMENT)}); }
#define INSTALL(slot, manner) hooks[slot] = hook_##slot;
HOOKS(DEFINE)

/* Callbacks are counted, since one that waited at the gate could stop the driver's own thread. */
struct callback { void (*notify)(word, int32_t, word); word data; };

static void on_event(word event, int32_t status, struct callback *callback) {
  callback->notify(event, status, callback->data);
  free(callback), unfinished.callbacks--;
}

static word set_callback(EACH(PARAMETER)) {
  word arguments[] = {EACH(ARGUMENT)};
  struct callback *callback = a2 ? malloc(sizeof *callback) : NULL;
  if (!callback) return call(SET_CALLBACK, arguments);
  *callback = (struct callback){(void (*)(word, int32_t, word))a2, a3};
  arguments[2] = (word)on_event, arguments[3] = (word)callback;
  unfinished.callbacks++;
  word result = call(SET_CALLBACK, arguments);
  if ((int32_t)result) free(callback), unfinished.callbacks--;
  return result;
}

int32_t clGetLayerInfo(uint32_t name, size_t room, uint32_t *value, size_t *size) {
  if (name != 0x4240 || (value && room < sizeof *value)) return -30; /* CL_LAYER_API_VERSION */
  if (value) *value = 100;
  if (size) *size = sizeof *value;
  return 0;
}

/* A process may have two loaders, each of which calls this. They fill the table's empty places. */
int32_t clInitLayer(uint32_t count, const function *target, uint32_t *own_count, function **own) {
  pthread_mutex_lock(&gate);
  if (!hooks[SET_CALLBACK]) {
    memcpy(next, target, sizeof *next * (count < SLOTS ? count : SLOTS));
    HOOKS(INSTALL)
    hooks[SET_CALLBACK] = set_callback;
    pthread_atfork(NULL, NULL, after_fork);
  }
  ensure_connection();
  pthread_mutex_unlock(&gate);
  *own_count = SLOTS, *own = hooks;
  return 0;
}

int32_t clInitLayerWithProperties(uint32_t count, const function *target, uint32_t *own_count,
                                  function **own, const void *properties) {
  (void)properties;
  return clInitLayer(count, target, own_count, own);
}

int32_t clDeinitLayer(void) { return 0; }
