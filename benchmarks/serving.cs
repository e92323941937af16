// The C# half of serving.py, which names a job on each line and reads back the seconds that a call takes.
using System.Diagnostics;
using System.Globalization;
using KerasCompat;

if (args is not [string folder, ..])
{
    Console.Error.WriteLine("benchmarks/serving.py runs this program.");
    return 2;
}

using Predictor dense = Predictor.Load(Path.Combine(folder, "dense"));
NDArray rows = NDArray.Load(Path.Combine(folder, "rows.npy")), row = rows[..1];
if (args is [_, "first"])
{
    Console.WriteLine(dense.Predict(row).ArgMax());
    return 0;
}

using Predictor convolutional = Predictor.Load(Path.Combine(folder, "convolutional"));
using Model model = Model.Load(Path.Combine(folder, "dense.keras"));
NDArray images = rows[..64].Reshape(-1, 28, 28, 1), image = images[..1];
float[] pixels = row.ToArray<float>(), scores = new float[10];
Dictionary<string, Func<double>> jobs = new()
{
    ["row"] = () => Seconds(() => dense.Predict(row)),
    ["row, two threads"] = () => Seconds(() => dense.Predict(row), threads: 2),
    ["span"] = () => Seconds(PredictSpan),
    ["span bytes"] = BytesPerCall,
    ["model"] = () => Seconds(() => model.Predict(row)),
    ["rows"] = () => Seconds(() => dense.Predict(rows)),
    ["image"] = () => Seconds(() => convolutional.Predict(image)),
    ["images"] = () => Seconds(() => convolutional.Predict(images)),
};
while (Console.ReadLine() is string job)
{
    Console.WriteLine(jobs[job]().ToString(CultureInfo.InvariantCulture));
}

return 0;

void PredictSpan() => dense.Predict(pixels, scores.AsSpan());

double BytesPerCall()
{
    const int Calls = 1000;
    long before = GC.GetAllocatedBytesForCurrentThread();
    for (int i = 0; i < Calls; i++)
    {
        PredictSpan();
    }

    return (double)(GC.GetAllocatedBytesForCurrentThread() - before) / Calls;
}

// Wall time over the calls of all threads, for a round as long as serving.py's.
static double Seconds(Action call, int threads = 1)
{
    long total = 0;
    Stopwatch watch = Stopwatch.StartNew();
    Thread[] others = [.. Enumerable.Range(1, threads - 1).Select(_ => new Thread(Repeat))];
    Array.ForEach(others, thread => thread.Start());
    Repeat();
    Array.ForEach(others, thread => thread.Join());
    return watch.Elapsed.TotalSeconds / total;

    void Repeat()
    {
        long calls = 0;
        for (; calls == 0 || watch.Elapsed.TotalSeconds < 0.25; calls++)
        {
            call();
        }

        Interlocked.Add(ref total, calls);
    }
}
