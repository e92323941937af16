// The C# half of binding.py. Python's side runs in this same process, so that the rounds can alternate.
using System.Diagnostics;
using KerasCompat;

const double Megabyte = 1 << 20;
switch (args[0])
{
    case "ops":
        const int Calls = 2000;
        Tensor a = NDArray.Full((8, 8), 1f), b = NDArray.Full((8, 8), 2f);
        Dictionary<string, Func<Tensor>> ops = new()
        {
            ["add(a, b)"] = () => Ops.Add(a, b),
            ["matmul(a, b)"] = () => Ops.Matmul(a, b),
            ["relu(a)"] = () => Ops.Relu(a),
            ["sum(a, axis=1)"] = () => Ops.Sum(a, axis: 1),
        };
        foreach ((string call, Func<Tensor> op) in ops)
        {
            Compare(
                $"Time of `{call}` on 8×8, C# over Python",
                31,
                () =>
                {
                    for (int i = 0; i < Calls; i++)
                    {
                        op().Dispose();
                    }
                },
                () => PythonEscape.Evaluate<bool>($"lambda a, b: all(keras.ops.{call} is not None for _ in range({Calls}))", a, b));
        }

        break;

    case "fit":
        NDArray x = Ops.Random.Normal((10_000, 784)).ToNDArray(), y = NDArray.Zeros(10_000, "int32");
        Model model = Network(784);
        PythonEscape.Evaluate<bool?>("lambda x, y: setattr(np, 'benchmark_data', (x, y))", x, y);
        foreach (int batch in (int[])[32, 256])
        {
            Compare(
                $"Time of `Fit`, MLP with batch {batch}, C# over Python",
                21,
                () => model.Fit(x, y, batchSize: batch, epochs: batch / 32, verbose: 0),
                () => PythonEscape.Evaluate<bool>($"lambda model: bool(model.fit(*np.benchmark_data, {batch}, {batch / 32}, 0))", model));
        }

        break;

    case "forgotten":
        Tensor source = NDArray.Zeros(1 << 18);
        Report("Growth after 100,000 undisposed 1 MB results", $"{Growth(() => Repeat(100_000, () => _ = source + 1)) / Megabyte:F0} MB");
        break;

    default:
        const int Rows = 1 << 16, Columns = 1 << 10;
        bool fits = args[0] == "fit-copies";
        NDArray large = NDArray.Full((Rows, Columns), 1f), labels = NDArray.Zeros(Rows, "int32");
        Model wide = Network(Columns);
        Use(1024);
        Report($"Growth while `{(fits ? "Fit" : "Predict")}` takes 256 MB, in copies", $"{Growth(() => Use(Rows)) / (256 * Megabyte):F2}");
        break;

        void Use(int rows) => _ = fits ? wide.Fit(large[..rows], labels[..rows], batchSize: 256, verbose: 0) : (object)wide.Predict(large[..rows], batchSize: 256);
}

static Model Network(int inputs)
{
    Sequential model = new(Layers.Input(inputs), Layers.Dense(200, "relu"), Layers.Dense(100, "relu"), Layers.Dense(10));
    model.Compile(Optimizers.SGD(momentum: 0.9), Losses.SparseCategoricalCrossentropy(fromLogits: true));
    return model;
}

static void Repeat(int times, Action action)
{
    for (int i = 0; i < times; i++)
    {
        action();
    }
}

static long Growth(Action action)
{
    long before = Environment.WorkingSet;
    action();
    return Process.GetCurrentProcess().PeakWorkingSet64 - before;
}

static void Compare(string name, int rounds, Action ours, Action theirs)
{
    Repeat(2, ours + theirs);
    double[] ratios = [.. Enumerable.Range(0, rounds).Select(round => round % 2 == 0 ? Time(ours) / Time(theirs) : 1 / (Time(theirs) / Time(ours))).Order()];
    Report(name, $"{ratios[rounds / 2]:F2} ({ratios[rounds / 4]:F2}–{ratios[rounds * 3 / 4]:F2})");

    static double Time(Action action)
    {
        long start = Stopwatch.GetTimestamp();
        action();
        return Stopwatch.GetElapsedTime(start).TotalSeconds;
    }
}

static void Report(string name, FormattableString result) => Console.WriteLine($"| {name} | {FormattableString.Invariant(result)} |");
