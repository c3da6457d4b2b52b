// A layer that runs on the app's threads instead of the library's pool.
// It uses only Arm Compute Library's API, and builds against either library.
#include "arm_compute/core/CPP/ICPPKernel.h"
#include "arm_compute/runtime/NEON/NEScheduler.h"
#include "arm_compute/runtime/NEON/functions/NEMeanStdDevNormalizationLayer.h"
#include "arm_compute/runtime/Tensor.h"

#include <cmath>
#include <cstdio>
#include <future>
#include <vector>

using namespace arm_compute;

class AppScheduler : public IScheduler
{
public:
    void set_num_threads(unsigned int count) override { _count = count != 0 ? count : num_threads_hint(); }
    unsigned int num_threads() const override { return _count; }

    void schedule(ICPPKernel *kernel, const Hints &hints) override
    {
        ITensorPack no_tensors;
        schedule_common(kernel, hints, kernel->window(), no_tensors);
    }
    void schedule_op(ICPPKernel *kernel, const Hints &hints, const Window &window, ITensorPack &tensors) override
    {
        schedule_common(kernel, hints, window, tensors);
    }

protected:
    // An app would hand the workloads to its own pool here.
    void run_workloads(std::vector<Workload> &workloads) override
    {
        std::printf("%zu workloads\n", workloads.size());
        std::vector<std::future<void>> running; // Destroying them waits for them.
        ThreadInfo info{0, static_cast<int>(workloads.size()), &cpu_info()};
        for (; info.thread_id < info.num_threads; ++info.thread_id)
        {
            running.push_back(std::async(std::launch::async, workloads[info.thread_id], info));
        }
    }

private:
    unsigned int _count = 3;
};

int main()
{
    NEScheduler::set(std::make_shared<AppScheduler>());

    Tensor rows;
    rows.allocator()->init(TensorInfo(TensorShape(1024U, 512U), 1, DataType::F32));
    NEMeanStdDevNormalizationLayer norm;
    norm.configure(&rows);

    std::vector<float> x(rows.info()->tensor_shape().total_size());
    for (size_t i = 0; i < x.size(); ++i)
    {
        x[i] = i % 2 == 0 ? 1.f : 5.f;
    }
    rows.allocator()->import_memory(x.data()).throw_if_error();
    norm.run();

    std::printf("%.3f ... %.3f\n", x.front(), x.back());
    return std::fabs(x.front() + 1) < 1e-4f && std::fabs(x.back() - 1) < 1e-4f ? 0 : 1;
}
