// Records to the parent, and its answers.
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "child.h"

namespace AscendC::sim {
namespace {

constexpr int64_t requestTag = -1;
constexpr size_t capacity = 8192;
constexpr int deepestStack = 64;

int channel = -1;
int64_t queued[capacity];
size_t queuedCount = 0;

// Calls read or write until all is moved. If the parent has gone there is nothing left to do.
template <typename Transfer>
void TransferAll(Transfer transfer, void* data, size_t size) {
    for (char* next = static_cast<char*>(data); size > 0;) {
        ssize_t moved = transfer(channel, next, size);
        if (moved > 0) {
            next += moved;
            size -= moved;
        } else if (moved == 0 || errno != EINTR) {
            _exit(EXIT_FAILURE);
        }
    }
}

}  // namespace

void OpenChannel(int socket) {
    channel = socket;
    // A closed channel tells the parent that the program has ended, so nothing may inherit it.
    fcntl(channel, F_SETFD, FD_CLOEXEC);
}

void Flush() {
    TransferAll(write, queued, queuedCount * sizeof(int64_t));
    queuedCount = 0;
}

void Send(int64_t tag, const int64_t* words, size_t count) {
    if (queuedCount + 2 + count > capacity) {
        Flush();
    }
    queued[queuedCount] = tag;
    queued[queuedCount + 1] = count;
    std::memcpy(&queued[queuedCount + 2], words, count * sizeof(int64_t));
    queuedCount += 2 + count;
}

const int64_t* Receive() {
    static int64_t* answer = nullptr;
    static int64_t room = 0;
    Flush();
    int64_t count;
    TransferAll(read, &count, sizeof(count));
    if (count > room) {
        room = count;
        answer = static_cast<int64_t*>(std::realloc(answer, room * sizeof(int64_t)));
    }
    TransferAll(read, answer, count * sizeof(int64_t));
    return answer;
}

void WaitForParentToEnd() {
    pollfd hangUp = {channel, 0, 0};
    while (poll(&hangUp, 1, -1) < 0) {
    }
}

// A request is a JSON list: whether it wants an answer, its name, and its values.
Request::Request(const char* name) {
    Append("[0,");
    AppendQuoted(name);
}

void Request::Append(const char* format, ...) {
    size_t room = sizeof(json_) - sizeof(int64_t) - size_;
    va_list values;
    va_start(values, format);
    size_t length = std::vsnprintf(json_ + size_, room, format, values);
    va_end(values);
    if (length >= room) {
        Fail("unsupported", "a name or a message of more than %zu bytes", sizeof(json_));
    }
    size_ += length;
}

void Request::AppendQuoted(const char* text) {
    Append("\"");
    for (; text != nullptr && *text != '\0'; ++text) {
        unsigned char byte = *text;
        Append(byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    Append("\"");
}

Request& Request::Add(int64_t number) {
    Append(",%lld", static_cast<long long>(number));
    return *this;
}

Request& Request::Add(const char* text) {
    Append(",");
    AppendQuoted(text);
    return *this;
}

Request& Request::Add(Span<int64_t> numbers) {
    Append(",[");
    for (const int64_t& number : numbers) {
        Append(&number == numbers.begin() ? "%lld" : ",%lld", static_cast<long long>(number));
    }
    Append("]");
    return *this;
}

Request& Request::Add(Span<const char*> texts) {
    Append(",[");
    for (const char* const& text : texts) {
        Append(&text == texts.begin() ? "" : ",");
        AppendQuoted(text);
    }
    Append("]");
    return *this;
}

// Each frame of the program, innermost first, as its image and its offset there.
Request& Request::AddStack() {
    void* frames[deepestStack];
    int depth = backtrace(frames, deepestStack);
    int64_t found[2 * deepestStack];
    size_t count = 0;
    for (int i = 0; i < depth; ++i) {
        // A return address lies just past its call. The frame that a signal stopped has none.
        bool isStopped = i > 0 && frames[i - 1] == signalReturn;
        if (FindInProgram(static_cast<const char*>(frames[i]) - !isStopped, &found[count],
                          &found[count + 1])) {
            count += 2;
        }
    }
    return Add({found, count});
}

void Request::Tell() {
    Append("]");
    while (size_ % sizeof(int64_t) != 0) {
        json_[size_++] = ' ';
    }
    Send(requestTag, reinterpret_cast<const int64_t*>(json_), size_ / sizeof(int64_t));
}

const int64_t* Request::Ask() {
    json_[1] = '1';
    Tell();
    return Receive();
}

void Drain() { Request("drain").Ask(); }

}  // namespace AscendC::sim
