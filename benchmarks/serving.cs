// The C# half of serving.py. With arguments, it answers once and reports its peak memory. Without, it reads
// a job on each line, and answers with the seconds and the managed bytes that a call takes.
using System.Diagnostics;
using System.Globalization;
using KerasCompat;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
if (args is [string model, string example])
{
    using Predictor predictor = Predictor.Load(model);
    Console.WriteLine(predictor.Predict(NDArray.Load(example)).Size);
    Console.WriteLine(Process.GetCurrentProcess().PeakWorkingSet64);
    return;
}

Dictionary<(string Path, int? Threads), Predictor> loaded = [];
while (Console.ReadLine()?.Split('\t') is [string path, string inputs, string overload, string callers, string threads, string seconds])
{
    (string Path, int? Threads) key = (path, threads == "0" ? null : int.Parse(threads, null));
    Predictor predictor = loaded.GetValueOrDefault(key) ?? (loaded[key] = Predictor.Load(path, options: new() { Threads = key.Threads }));
    NDArray x = NDArray.Load(inputs);
    float[] room = new float[overload == "span" ? predictor.Predict(x).Size : 0];
    Action call = overload == "span" ? () => predictor.Predict<float, float>(x.AsSpan<float>(), room) : () => predictor.Predict(x);
    Console.WriteLine(Measure(call, int.Parse(callers, null), double.Parse(seconds, null)));
}

// Wall time over the calls of all threads.
static string Measure(Action call, int callers, double seconds)
{
    long allCalls = 0, allBytes = 0;
    Stopwatch watch = Stopwatch.StartNew();
    Thread[] others = [.. Enumerable.Range(1, callers - 1).Select(_ => new Thread(Repeat))];
    Array.ForEach(others, thread => thread.Start());
    Repeat();
    Array.ForEach(others, thread => thread.Join());
    return $"{watch.Elapsed.TotalSeconds / allCalls} {(double)allBytes / allCalls}";

    void Repeat()
    {
        long calls = 0, before = GC.GetAllocatedBytesForCurrentThread();
        for (; calls == 0 || watch.Elapsed.TotalSeconds < seconds; calls++)
        {
            call();
        }

        Interlocked.Add(ref allBytes, GC.GetAllocatedBytesForCurrentThread() - before);
        Interlocked.Add(ref allCalls, calls);
    }
}
