// Issuing instructions. An op is described once for each call stack that reaches it, which is a
// site. After that, a record holds only the site's number, the operands and the fields' values.
#include <cstdlib>

#include "child.h"

namespace AscendC::sim {
namespace {

constexpr size_t mostValues = 64;
constexpr int64_t readsBeforeYielding = 256;

class Hash {
public:
    void Add(uint64_t word) {
        value_ = (value_ ^ word) * 0x9e3779b97f4a7c15;
        value_ ^= value_ >> 29;
    }
    void AddAddress(const void* address) { Add(reinterpret_cast<uintptr_t>(address)); }
    void AddText(const char* text) {
        for (; text != nullptr && *text != '\0'; ++text) {
            Add(*text);
        }
        Add(0);
    }
    // Never 0, which marks an empty entry.
    uint64_t Value() const { return value_ | uint64_t{1} << 63; }

private:
    uint64_t value_ = 1;
};

struct Entry {
    uint64_t hash;
    int64_t number;
    bool hasResult;
    bool mayStall;
};

// Open addressing, by the hash alone.
class Table {
public:
    Entry& Find(uint64_t hash) {
        if (2 * used_ >= size_) {
            Grow();
        }
        size_t place = hash % size_;
        while (entries_[place].hash != 0 && entries_[place].hash != hash) {
            place = (place + 1) % size_;
        }
        used_ += entries_[place].hash == 0;
        return entries_[place];
    }

private:
    void Grow() {
        Entry* old = entries_;
        size_t oldSize = size_;
        size_ = 4 * size_ + 1021;
        used_ = 0;
        entries_ = static_cast<Entry*>(std::calloc(size_, sizeof(Entry)));
        for (size_t i = 0; i < oldSize; ++i) {
            if (old[i].hash != 0) {
                Find(old[i].hash) = old[i];
            }
        }
        std::free(old);
    }

    Entry* entries_ = nullptr;
    size_t size_ = 0;
    size_t used_ = 0;
};

Table sites;
Table namedBuffers;

// Follows frame pointers, which is far quicker than unwinding.
void AddCallStack(Hash& hash) {
    struct Frame {
        const Frame* caller;
        const void* returnAddress;
    };
    const Frame* frame = static_cast<const Frame*>(__builtin_frame_address(0));
    for (const void* first = FirstFrame(); frame < first && frame < frame->caller;
         frame = frame->caller) {
        hash.AddAddress(frame->returnAddress);
    }
}

Entry Describe(const char* op, Span<Operand> buffers, Span<Field> fields, Span<const char*> modes) {
    const char* spaces[mostValues];
    const char* elements[mostValues];
    const char* names[mostValues];
    int64_t values[mostValues];
    for (size_t i = 0; i < buffers.size(); ++i) {
        spaces[i] = buffers.begin()[i].space;
        elements[i] = buffers.begin()[i].element;
    }
    for (size_t i = 0; i < fields.size(); ++i) {
        names[i] = fields.begin()[i].name;
        values[i] = fields.begin()[i].value;
    }
    Request request("site");
    request.Add(op).Add(modes).Add({spaces, buffers.size()}).Add({elements, buffers.size()});
    request.Add({names, fields.size()}).Add({values, fields.size()});
    const int64_t* answer = request.AddStack().Ask();
    return {0, answer[0], answer[1] != 0, answer[2] != 0};
}

Entry SiteOf(const char* op, Span<Operand> buffers, Span<Field> fields, Span<const char*> modes) {
    Hash hash;
    AddCallStack(hash);
    hash.AddText(op);
    for (const char* mode : modes) {
        hash.AddText(mode);
    }
    for (const Operand& buffer : buffers) {
        hash.AddAddress(buffer.space);
        hash.AddAddress(buffer.element);
    }
    for (const Field& field : fields) {
        hash.AddAddress(field.name);
    }
    Entry& site = sites.Find(hash.Value());
    if (site.hash == 0) {
        site = Describe(op, buffers, fields, modes);
        site.hash = hash.Value();
    }
    return site;
}

// A core that reads one address over and over may be waiting for another core to write it.
void YieldIfPolling(int64_t site, int64_t offset) {
    static thread_local int64_t lastSite = -1, lastOffset = 0, repeats = 0;
    repeats = site == lastSite && offset == lastOffset ? repeats + 1 : 0;
    lastSite = site;
    lastOffset = offset;
    if (repeats % readsBeforeYielding == readsBeforeYielding - 1) {
        Yield();
    }
}

}  // namespace

int64_t SiteNumber(const char* op, Span<Operand> buffers, Span<Field> fields) {
    return SiteOf(op, buffers, fields, {}).number;
}

int64_t Issue(const char* op, Span<Operand> buffers, Span<Field> fields, Span<const char*> modes) {
    if (FirstFrame() == nullptr) {
        Fail("bounds", "the host calls a function that only a kernel may call");
    }
    if (2 * buffers.size() + fields.size() > mostValues) {
        Fail("unsupported", "an instruction with more than %zu values", mostValues);
    }
    Entry site = SiteOf(op, buffers, fields, modes);
    int64_t words[mostValues];
    size_t count = 0;
    for (const Operand& buffer : buffers) {
        words[count++] = buffer.buffer;
        words[count++] = buffer.offset;
    }
    for (const Field& field : fields) {
        words[count++] = field.value;
    }
    Send(site.number, words, count);
    if (site.mayStall) {
        NoteProgress();
        while (Request("is_waiting").Ask()[0] != 0) {
            YieldStalled();
        }
        NoteProgress();
    }
    if (!site.hasResult) {
        return 0;
    }
    int64_t result = Receive()[0];
    YieldIfPolling(site.number, count > 1 ? words[1] : 0);
    return result;
}

int64_t NameBuffer(const char* space, int64_t address, int64_t size, Caller caller, int copy) {
    static int64_t count = 0;
    Hash hash;
    hash.AddText(space);
    hash.AddAddress(caller.file);
    for (int64_t word : {address, size, int64_t{caller.line}, int64_t{copy}}) {
        hash.Add(word);
    }
    Entry& buffer = namedBuffers.Find(hash.Value());
    if (buffer.hash == 0) {
        buffer = {hash.Value(), count++, false, false};
        Request("buffer").Add(space).Add(address).Add(size).Add(caller).Add(copy).Tell();
    }
    return buffer.number;
}

}  // namespace AscendC::sim
