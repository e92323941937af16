// The C# half of soak.py. Every result is compared with one that was computed before the threads began.
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Globalization;
using KerasCompat;

const int Threads = 8, Rows = 256;
const double AllowedGrowth = 1.1;
double argument = double.Parse(args[1], CultureInfo.InvariantCulture);
Utils.SetRandomSeed(0);
NDArray x = Ops.Random.Normal((Rows, 16)).ToNDArray(), y = Ops.Random.Normal((Rows, 1)).ToNDArray();
Model shared = Network();
if (args[0] == "exit")
{
    // Every fifth exit finds a fit still running.
    if (argument % 5 == 0)
    {
        _ = shared.FitAsync(x, y, epochs: 1_000_000, verbose: 0);
        await Task.Delay(TimeSpan.FromMilliseconds(100 * argument));
    }

    return shared.Apply(x).Shape == (Rows, 1) ? 0 : 1;
}

IReadOnlyList<NDArray> first = shared.GetWeights();
NDArray untrained = shared.Predict(x), trained = Trained(Network());
shared.Export("shared.onnx");
using Predictor onOnnx = Predictor.Load("shared.onnx"), onTensorFlow = shared.ToPredictor(new() { Engine = "tensorflow" });
using Predictor servedText = Predictor.Load("text.onnx");
using Model embedder = Pretrained.Load(args[2]);
NDArray texts = NDArray.From(["Where is my card?", "Un café, s'il vous plaît ☕", "", "I was charged twice for one transfer"]), vectors = embedder.Predict(texts);
Dictionary<string, Action<Model>> jobs = new()
{
    ["fit"] = own => Expect(Trained(own), trained),
    ["predict"] = _ => Expect(shared.Predict(x), untrained),
    ["serve on ONNX Runtime"] = _ => Expect(onOnnx.Predict(x), untrained),
    ["serve on TensorFlow"] = _ => Expect(onTensorFlow.Predict(x), untrained),
    ["load, serve and dispose"] = _ =>
    {
        using Predictor brief = Predictor.Load("shared.onnx");
        Expect(brief.Predict(x), untrained);
    },
    ["predict text"] = _ => Expect(embedder.Predict(texts), vectors),
    ["serve text"] = _ => Expect(servedText.Predict(texts), vectors),
    ["ops"] = _ => Expect(Ops.Sum(Ops.Stack([shared.Apply(x), Ops.Zeros((Rows, 1))]), axis: 0).ToNDArray(), untrained),
    ["save and load"] = own =>
    {
        string path = $"{Environment.CurrentManagedThreadId}.keras";
        own.Save(path);
        using Model loaded = Model.Load(path);
        Expect(loaded.Predict(x), own.Predict(x));
    },
    ["cancel"] = own =>
    {
        using CancellationTokenSource soon = new(Random.Shared.Next(300));
        ExpectThrown<OperationCanceledException>(
            () => own.FitAsync(x, y, epochs: 1_000_000, verbose: 0, cancellationToken: soon.Token).GetAwaiter().GetResult());
    },
    ["make, fit and dispose"] = _ =>
    {
        Model brief = Network();
        Expect(Trained(brief), trained);
        brief.Dispose();
        ExpectThrown<ObjectDisposedException>(() => brief.Predict(x));
    },
};

ConcurrentDictionary<string, int> done = new();
Stopwatch clock = Stopwatch.StartNew();
Task[] workers = [.. Enumerable.Range(0, Threads).Select(seed => Task.Factory.StartNew(() => Work(seed), TaskCreationOptions.LongRunning))];
List<double> megabytes = [];
while (clock.Elapsed.TotalMinutes < argument && !workers.Any(worker => worker.IsFaulted))
{
    await Task.Delay(TimeSpan.FromSeconds(argument));
    megabytes.Add(Environment.WorkingSet / (double)(1 << 20));
}

await await Task.WhenAny(workers);
await Task.WhenAll(workers).WaitAsync(TimeSpan.FromMinutes(2));
double[] fifths = [.. megabytes.Chunk((megabytes.Count + 4) / 5).Select(part => part.Average())];
Console.WriteLine($"Jobs with the right result: {string.Join(", ", done.OrderBy(job => job.Key).Select(job => $"{job.Key} {job.Value}"))}.");
Console.WriteLine($"Mean resident MB in each fifth of the run: {string.Join(", ", fifths.Select(value => $"{value:F0}"))}.");
return fifths[^1] <= AllowedGrowth * fifths[2] ? 0 : throw new InvalidOperationException("Memory did not level off.");

void Work(int seed)
{
    Random random = new(seed);
    using Model own = Network();
    while (clock.Elapsed.TotalMinutes < argument)
    {
        (string name, Action<Model> job) = jobs.ElementAt(random.Next(jobs.Count));
        job(own);
        done.AddOrUpdate(name, 1, (_, count) => count + 1);
    }
}

NDArray Trained(Model model)
{
    model.SetWeights(first);
    model.Fit(x, y, epochs: 3, shuffle: false, verbose: 0);
    return model.Predict(x);
}

static Model Network()
{
    Sequential model = new(Layers.Input(16), Layers.Dense(64, activation: "tanh"), Layers.LayerNormalization(), Layers.Dense(1));
    model.Compile(Optimizers.SGD(0.001), "mse");
    return model;
}

static void Expect(NDArray actual, NDArray expected)
{
    if (!actual.AllClose(expected, 1e-4, 1e-4))
    {
        throw new InvalidOperationException($"A wrong answer:\n{actual}\nExpected:\n{expected}");
    }
}

static void ExpectThrown<T>(Action action)
    where T : Exception
{
    try
    {
        action();
    }
    catch (T)
    {
        return;
    }

    throw new InvalidOperationException($"No {typeof(T).Name} was thrown.");
}
