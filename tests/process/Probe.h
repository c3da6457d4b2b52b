/// @file
/// What the programs of this folder share. Each puts normkit's C library in one situation that a host process can
/// create, and exits with 0 if all is well. This part uses only what version 0.1.0 had, since it is also compiled
/// with that header.
#pragma once

#include "arm_compute/normkit.h"

#include <functional>
#include <string>
#include <sys/types.h>
#include <vector>

/// Ends the program at once, without allocating, unless the condition holds.
#define CHECK(condition) probe::check(condition, #condition, __FILE__, __LINE__)

namespace probe
{
void check(bool holds, const char *text, const char *file, int line);
/// Names what is being tried, for the message of a check that fails.
void set_subject(const std::string &subject);

/// The C interface, whether it was linked or loaded.
struct Library
{
    decltype(&normkit_options_init) options_init;
    decltype(&normkit_create) create;
    decltype(&normkit_run) run;
    decltype(&normkit_destroy) destroy;
    decltype(&normkit_compute) compute;
    decltype(&normkit_last_error) last_error;
    decltype(&normkit_set_num_threads) set_num_threads;
    void *handle;

    static Library linked()
    {
        return {normkit_options_init, normkit_create,          normkit_run, normkit_destroy, normkit_compute,
                normkit_last_error,   normkit_set_num_threads, nullptr};
    }
    static Library load(const char *path);
};

/// A layer with its tensors.
class Call
{
public:
    /// The input has @p shape, and values of the order of @p magnitude.
    Call(const Library &library, std::string name, normkit_kind kind, const std::vector<int64_t> &shape,
         normkit_type type = NORMKIT_F32, float magnitude = 1);
    Call(Call &&) = default;

    /// Adds a tensor, whose values are positive if it is F32.
    Call &with(normkit_role role, const std::vector<int64_t> &shape, normkit_type type = NORMKIT_F32);

    normkit_status compute() { return library.compute(&options, tensors.data(), tensors.size()); }
    normkit_status create(normkit_layer **layer) const;
    normkit_status run(const normkit_layer *layer) const { return library.run(layer, tensors.data(), tensors.size()); }

    /// Computes the output that is_right() then expects.
    Call &remember();
    std::string_view expected() const { return {_expected.data(), _expected.size()}; }
    /// Whether the output has the remembered bits. It clears the output, and allocates nothing.
    bool is_right();
    bool works() { return compute() == NORMKIT_OK && is_right(); }
    /// Whether a call with a bad epsilon is refused, with a message that says so.
    bool refuses() const;

    Library library;
    std::string name;
    normkit_options options;
    std::vector<normkit_tensor> tensors;

private:
    void add(normkit_role role, normkit_type type, const std::vector<int64_t> &shape, float low, float high);

    std::vector<std::vector<int64_t>> _shapes;
    std::vector<std::vector<char>> _data;
    std::vector<char> _expected;
};

/// A layer normalization that is large enough for several threads, with its output remembered.
Call large_call(const Library &library = Library::linked());
/// Every kind of layer, in both layouts, in several types and with fusions. Most are large enough for several threads.
std::vector<Call> every_kind(const Library &library, float magnitude = 1);

/// The ids of the process's threads that are named `normkit`.
std::vector<pid_t> workers();
/// Blocks each signal, sends it to the process and makes the call. No other thread may take it meanwhile.
void await_signals_around(Call &call, const std::vector<int> &signals);
/// Waits for the condition. The limit only turns a hang into a failure.
bool eventually(const std::function<bool()> &condition);
/// Runs @p body in the child of a fork, which then calls `exit`. @return Its wait status; 0 is success.
int in_child(const std::function<void()> &body);
} // namespace probe
