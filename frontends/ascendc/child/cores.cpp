// The cores of a launch. Each is a thread, and they take turns: one runs until it ends or must wait
// for another. A block begins only when those that have begun can get no further.
#include <pthread.h>

#include <cstdlib>

#include "child.h"

namespace AscendC::sim {
namespace {

constexpr size_t stackSize = 64 << 20;
constexpr int mostBodies = 4096;

struct RegisteredForms {
    const char* signature;
    Body forVector;
    Body forCube;
};

RegisteredForms bodies[mostBodies];
int bodyCount = 0;
bool isLoadingCubeForms = false;

enum class State { Running, Stalled, Polling, Ended };

struct Thread {
    Core core;
    Body body;
    const void* arguments;
    State state;
    pthread_t handle;
    pthread_cond_t turn;
    Thread* next;
};

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t hostsTurn = PTHREAD_COND_INITIALIZER;
bool hasProgressed = false;
thread_local Thread* self = nullptr;
thread_local const void* firstFrame = nullptr;

// `lock` is held by whichever thread has the turn.
void AwaitTurn() {
    while (self->state != State::Running) {
        pthread_cond_wait(&self->turn, &lock);
    }
}

void PassTurn(State state) {
    self->state = state;
    pthread_cond_signal(&hostsTurn);
    AwaitTurn();
}

void* RunCore(void* thread) {
    char signalStack[signalStackSize];
    self = static_cast<Thread*>(thread);
    firstFrame = __builtin_frame_address(0);
    pthread_mutex_lock(&lock);
    AwaitTurn();
    TakeSignals(signalStack, sizeof(signalStack));
    self->body(self->arguments);
    LeaveSignals();
    self->state = State::Ended;
    pthread_cond_signal(&hostsTurn);
    pthread_mutex_unlock(&lock);
    return nullptr;
}

class Scheduler {
public:
    Scheduler(const RegisteredForms& forms, const void* arguments, int64_t blocks, int64_t cubes,
              int64_t vectors)
        : forms_(forms), arguments_(arguments), blocks_(blocks), cubes_(cubes), vectors_(vectors) {}

    void Run() {
        pthread_mutex_lock(&lock);
        while (first_ != nullptr || begun_ < blocks_) {
            if (GiveEachATurn()) {
                continue;
            }
            if (begun_ < blocks_) {
                BeginBlock(begun_++);
            } else if (!IsAnyPolling()) {
                Request("deadlock").Ask();
            }
        }
        pthread_mutex_unlock(&lock);
    }

private:
    void BeginBlock(int64_t block) {
        bool isMix = cubes_ > 0 && vectors_ > 0;
        if (cubes_ > 0) {
            Body body = forms_.forCube != nullptr ? forms_.forCube : forms_.forVector;
            BeginCore({block, blocks_, 0, 1, true, isMix}, body);
        }
        for (int64_t subBlock = 0; subBlock < vectors_; ++subBlock) {
            BeginCore({block, blocks_, subBlock, vectors_, false, isMix}, forms_.forVector);
        }
    }

    void BeginCore(Core core, Body body) {
        Thread* thread = static_cast<Thread*>(std::malloc(sizeof(Thread)));
        *thread = {core, body, arguments_, State::Stalled, {}, PTHREAD_COND_INITIALIZER, nullptr};
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, stackSize);
        if (pthread_create(&thread->handle, &attributes, RunCore, thread) != 0) {
            Fail("unsupported", "a launch in which so many blocks wait at once");
        }
        pthread_attr_destroy(&attributes);
        Thread** last = &first_;
        while (*last != nullptr) {
            last = &(*last)->next;
        }
        *last = thread;
    }

    // Whether any core got further.
    bool GiveEachATurn() {
        hasProgressed = false;
        for (Thread** link = &first_; *link != nullptr;) {
            Thread* thread = *link;
            GiveTurn(*thread);
            if (thread->state != State::Ended) {
                link = &thread->next;
                continue;
            }
            Request("end_core").Tell();
            hasProgressed = true;
            *link = thread->next;
            pthread_join(thread->handle, nullptr);
            std::free(thread);
        }
        return hasProgressed;
    }

    static void GiveTurn(Thread& thread) {
        Request("turn")
            .Add(thread.core.block)
            .Add(thread.core.isCube)
            .Add(thread.core.subBlock)
            .Tell();
        thread.state = State::Running;
        pthread_cond_signal(&thread.turn);
        while (thread.state == State::Running) {
            pthread_cond_wait(&hostsTurn, &lock);
        }
    }

    bool IsAnyPolling() const {
        for (const Thread* thread = first_; thread != nullptr; thread = thread->next) {
            if (thread->state == State::Polling) {
                return true;
            }
        }
        return false;
    }

    const RegisteredForms& forms_;
    const void* arguments_;
    int64_t blocks_;
    int64_t cubes_;
    int64_t vectors_;
    int64_t begun_ = 0;
    Thread* first_ = nullptr;
};

}  // namespace

const void* FirstFrame() { return firstFrame; }

const Core& ThisCore() {
    static const Core host = {0, 1, 0, 1, false, false};
    return self != nullptr ? self->core : host;
}

void Yield() { PassTurn(State::Polling); }
void YieldStalled() { PassTurn(State::Stalled); }
void NoteProgress() { hasProgressed = true; }

void PostSignal(int64_t mailbox) {
    Request("post_signal").Add(mailbox).AddStack().Tell();
    NoteProgress();
}

void AwaitSignal(int64_t mailbox, bool isBroadcast) {
    NoteProgress();
    while (Request("take_signal").Add(mailbox).Add(isBroadcast).AddStack().Ask()[0] == 0) {
        YieldStalled();
    }
    NoteProgress();
}

void BeginCubeBodies() { isLoadingCubeForms = true; }

// Bodies with the same signature are registered in the same order by both compilations.
int RegisterBody(const char* signature, Body body) {
    if (!isLoadingCubeForms) {
        if (bodyCount == mostBodies) {
            Fail("unsupported", "a program with more than %d launches in its text", mostBodies);
        }
        bodies[bodyCount] = {signature, body, nullptr};
        return bodyCount++;
    }
    for (int i = 0; i < bodyCount; ++i) {
        if (bodies[i].forCube == nullptr && std::strcmp(bodies[i].signature, signature) == 0) {
            bodies[i].forCube = body;
            return i;
        }
    }
    Fail("unsupported", "host code that differs between cube and vector cores");
}

void RunBlocks(const char* kernel, int64_t blocks, int body, const void* arguments) {
    const int64_t* cores = Request("launch").Add(kernel).Add(blocks).AddStack().Ask();
    LeaveSignals();
    Scheduler(bodies[body], arguments, blocks, cores[0], cores[1]).Run();
    TakeSignals(nullptr, 0);
    Request("end_launch").Ask();
}

}  // namespace AscendC::sim
