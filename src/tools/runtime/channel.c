/* Child processes, and the encoding of the messages that they exchange with their parent. */
#include "tools/runtime/channel.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Child {
    Context *context;
    Channel channel;
    void (*serve)(Context *, Channel *, void *);
    void *data;
} Child;

static void run_child(void *data) {
    Child *child = data;
    child->serve(child->context, &child->channel, child->data);
}

Channel channel_open(Context *context, void (*serve)(Context *, Channel *, void *), void *data) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        context_fail(context, STATUS_FILE, "can't start a process: %s", strerror(errno));
    fflush(NULL);
    pid_t parent = getpid();
    pid_t pid = fork();
    int cause = errno;
    close(ends[pid == 0 ? 0 : 1]);
    if (pid < 0) {
        close(ends[0]);
        context_fail(context, STATUS_FILE, "can't start a process: %s", strerror(cause));
    }
    if (pid > 0)
        return (Channel){pid, ends[0]};
    /* A child that is busy would not notice that its parent was killed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(STATUS_FILE);
    /* The parent's context is never freed here: its cleanups are the parent's to run. */
    Child child = {context_new(NULL), {0, ends[1]}, serve, data};
    Status status = child.context ? context_try(child.context, run_child, &child) : STATUS_MEMORY;
    context_free(child.context);
    _exit((int)status);
}

int channel_close(Channel *channel) {
    if (channel->child == 0)
        return 0;
    int status = 0;
    kill(channel->child, SIGKILL); /* One that is already dying keeps its own cause of death. */
    close(channel->socket);
    while (waitpid(channel->child, &status, 0) < 0 && errno == EINTR)
        continue;
    *channel = (Channel){0};
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static bool transfer(int socket, char *data, size_t size, bool sending) {
    while (size > 0) {
        ssize_t done =
            sending ? send(socket, data, size, MSG_NOSIGNAL) : recv(socket, data, size, 0);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return false;
        data += done;
        size -= (size_t)done;
    }
    return true;
}

bool channel_send(const Channel *channel, const Text *message) {
    size_t size = message->size;
    /* One call where it can be, so that the other side wakes once. */
    struct iovec parts[] = {{&size, sizeof size}, {message->data, size}};
    ssize_t sent =
        sendmsg(channel->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
    size_t done = sent > 0 ? (size_t)sent : 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t skipped = done < parts[i].iov_len ? done : parts[i].iov_len;
        if (!transfer(channel->socket, (char *)parts[i].iov_base + skipped,
                      parts[i].iov_len - skipped, true))
            return false;
        done -= skipped;
    }
    return true;
}

bool channel_receive(const Channel *channel, Arena *arena, Bytes *message) {
    size_t size = 0;
    if (!transfer(channel->socket, (char *)&size, sizeof size, false))
        return false;
    char *data = arena_alloc(arena, size, 1);
    *message = (Bytes){data, size};
    return transfer(channel->socket, data, size, false);
}

void message_add_word(Text *message, uint64_t word) {
    text_add_bytes(message, (Bytes){(const char *)&word, sizeof word});
}

/* At least one zero, and enough to keep what follows aligned. */
static size_t padding_after(size_t size) {
    return sizeof(uint64_t) - size % sizeof(uint64_t);
}

void message_add_bytes(Text *message, Bytes bytes) {
    static const char zeroes[sizeof(uint64_t)];
    message_add_word(message, bytes.size);
    if (bytes.size > 0)
        text_add_bytes(message, bytes);
    text_add_bytes(message, (Bytes){zeroes, padding_after(bytes.size)});
}

static void add_tensor(Text *message, const Tensor *tensor) {
    message_add_word(message, tensor->dtype);
    message_add_word(message, tensor->count);
    message_add_bytes(message,
                      (Bytes){(const char *)tensor->dims, (size_t)tensor->rank * sizeof(int64_t)});
    if (tensor->dtype != DTYPE_STRING)
        message_add_bytes(message, (Bytes){tensor->data, tensor->size});
    else
        for (size_t i = 0; i < tensor->count; i++)
            message_add_bytes(message, tensor_string(tensor, i));
}

void message_add_data(Text *message, const Data *data) {
    message_add_word(message, data->count);
    for (size_t i = 0; i < data->count; i++) {
        const Datum *datum = &data->items[i];
        message_add_bytes(message, bytes_of(datum->name));
        message_add_word(message, datum->is_sequence);
        message_add_word(message, datum->tensors.count);
        for (size_t j = 0; j < datum->tensors.count; j++)
            add_tensor(message, datum->tensors.items[j]);
    }
}

uint64_t message_take_word(Bytes *message) {
    uint64_t word;
    memcpy(&word, message->data, sizeof word);
    message->data += sizeof word;
    message->size -= sizeof word;
    return word;
}

Bytes message_take_bytes(Bytes *message) {
    size_t size = message_take_word(message);
    Bytes bytes = {message->data, size};
    message->data += size + padding_after(size);
    message->size -= size + padding_after(size);
    return bytes;
}

static Tensor *take_tensor(Bytes *message, Arena *arena) {
    Tensor *tensor = NEW(arena, Tensor);
    tensor->dtype = (DType)message_take_word(message);
    tensor->count = message_take_word(message);
    Bytes dims = message_take_bytes(message);
    tensor->rank = (int)(dims.size / sizeof(int64_t));
    tensor->dims = (const void *)dims.data;
    if (tensor->dtype != DTYPE_STRING) {
        Bytes payload = message_take_bytes(message);
        tensor->data = payload.data;
        tensor->size = payload.size;
        return tensor;
    }
    Bytes *strings = NEW_ARRAY(arena, Bytes, tensor->count);
    for (size_t i = 0; i < tensor->count; i++)
        strings[i] = message_take_bytes(message);
    tensor->data = strings;
    tensor->size = tensor->count * sizeof *strings;
    return tensor;
}

Data message_take_data(Bytes *message, Arena *arena) {
    Data data = {0};
    for (size_t left = message_take_word(message); left > 0; left--) {
        Datum datum = {.name = message_take_bytes(message).data};
        datum.is_sequence = message_take_word(message) != 0;
        for (size_t tensors = message_take_word(message); tensors > 0; tensors--)
            ARENA_PUSH(arena, &datum.tensors, take_tensor(message, arena));
        ARENA_PUSH(arena, &data, datum);
    }
    return data;
}
