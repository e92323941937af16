using System.Diagnostics;

internal static class SafetyCases
{
    [Isolated]
    public static async Task AnyThreadMayCallFirstAndAcrossAwaits()
    {
        // Sixteen pool threads race to start Python.
        Sequential[] stacks = await Task.WhenAll(Enumerable.Range(0, 16).Select(_ => Task.Run(() => new Sequential(Layers.Dense(3), Layers.LayerNormalization()))));
        using Sequential model = stacks[0];
        NDArray rows = Noise(200, 4);
        NDArray[] answers = new NDArray[200];
        await Parallel.ForAsync(0, 200, new ParallelOptions { MaxDegreeOfParallelism = 16 }, async (i, token) =>
        {
            await Task.Delay(1, token);
            answers[i] = model.Predict(rows[i..(i + 1)]);
        });
        Equal(model.Weights.Count, 4);
        Same(answers, Enumerable.Range(0, 200).Select(i => model.Predict(rows[i..(i + 1)])));

        Tensor shared = await Task.Run(() => Tensor.From(rows[0]));
        Equal(OnNewThread(shared.ToString), shared.ToString());
        model.Compile("sgd", "mse");
        Equal(OnNewThread(() => model.Fit(rows, Noise(200, 3), verbose: 0)).Epochs.Count, 1);
    }

    [Isolated]
    public static void TwoThreadsNeverFitOneModelAtOnce()
    {
        using Sequential model = ModelCases.Small(), other = ModelCases.Small();
        NDArray x = Noise(8, 4), y = Noise(8, 2);
        int visits = 0;
        CustomPartCases.AtEpochEnd meddler = new((_, _) =>
        {
            visits++;
            OnNewThread(() => Throws<InvalidOperationException>(() => model.Fit(x, y, verbose: 0), "being fitted"));
            OnNewThread(() => Throws<InvalidOperationException>(() => model.SetWeights(other.GetWeights()), "being fitted"));
            OnNewThread(() => Throws<InvalidOperationException>(() => model.Evaluate(x, y), "being fitted"));
            Throws<InvalidOperationException>(() => model.Fit(x, y, verbose: 0), "already");
            Equal(OnNewThread(() => model.Predict(x)), model.Predict(x));
            OnNewThread(() => other.Fit(x, y, verbose: 0));
            model.Save(Scratch("within.keras"));
        });
        model.Fit(x, y, epochs: 2, verbose: 0, callbacks: [meddler]);
        That(visits == 2 && model.GetOptimizer().Iterations == 2);

        // Short calls wait their turn, so that no step is lost and no metric is mixed.
        Parallel.For(0, 40, _ => model.TrainOnBatch(x, y));
        Equal(model.GetOptimizer().Iterations, 42);
        double[] serial = [.. Enumerable.Range(1, 8).Select(Loss)];
        Same(Enumerable.Range(1, 8).AsParallel().AsOrdered().WithDegreeOfParallelism(8).Select(Loss), serial);

        // A tape serves threads in turn, and refuses to lose a callback's ops to another thread.
        Variable w = new(Vector(1));
        using GradientTape tape = new();
        Tensor[] terms = [.. Enumerable.Range(0, 32).AsParallel().Select(i => w * i)];
        Throws<InvalidOperationException>(() => Layers.Lambda(input => OnNewThread(() => input * w)).Apply(x), "another thread");
        Close(tape.Gradient(Ops.Stack(terms), w), [496]);

        double Loss(int rows) => model.Evaluate(x[..rows], y[..rows], batchSize: 1, verbose: 0)["loss"];
    }

    [Isolated]
    public static async Task DisposalAndCollectionsDoNoHarm()
    {
        Sequential model = ModelCases.Small();
        NDArray x = Noise(50, 4), expected = model.Predict(x, batchSize: 50);
        using CancellationTokenSource stop = new();
        Task collecting = Task.Run(() =>
        {
            while (!stop.Token.WaitHandle.WaitOne(2))
            {
                _ = new DisposesInItsFinalizer(Ops.Ones(3));
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        });
        for (int i = 0; i < 60; i++)
        {
            Equal(model.Predict(x.Copy(), batchSize: 50), expected);
            Tensor result = model.Apply(x);
            Task racing = Task.Run(() => Parallel.Invoke(result.Dispose, result.Dispose));
            try
            {
                Close(result.ToNDArray(), expected);
            }
            catch (ObjectDisposedException)
            {
                // The other outcome of the race.
            }

            await racing;
            Throws<ObjectDisposedException>(() => _ = result + 1);
        }

        Task<History> fitting = model.FitAsync(x, Noise(50, 2), epochs: 3, verbose: 0);
        model.Dispose();
        model.Dispose();
        Equal((await fitting).Epochs.Count, 3);
        Throws<ObjectDisposedException>(() => model.Predict(x));
        await stop.CancelAsync();
        await collecting;
    }

    [Isolated]
    public static async Task ExitsDuringRunningFits()
    {
        using SemaphoreSlim running = new(0);
        ModelCases.Inline progress = new(report => _ = report is { Epoch: 0, Batch: 2 } ? running.Release() : 0);
        for (int i = 0; i < 2; i++)
        {
            Sequential model = new(Layers.Input((28, 28, 1)), Layers.Conv2D(16, 3), Layers.Flatten(), Layers.Dense(1));
            model.Compile("adam", "mse");
            _ = model.FitAsync(Noise(640, 28, 28, 1), Noise(640, 1), epochs: 100_000, verbose: 0, progress: progress);
            await running.WaitAsync();
        }
    }

    [Isolated]
    public static void ExitsDuringOneLongOp()
    {
        Tensor large = Noise(2000, 2000);
        Func<Tensor, Tensor> endless = Graph.Compile(x => Ops.ForiLoop(0, 1_000_000, (_, y) => Ops.Tanh(Ops.Matmul(y, y)), x));
        new Thread(() => endless(large)) { IsBackground = true }.Start();
        Thread.Sleep(2000);
    }

    [Isolated]
    public static void ExitsFromInsideACallback()
    {
        CustomPartCases.AtEpochEnd exit = new((_, _) =>
        {
            Console.WriteLine($"@@ passed {DateTimeOffset.UtcNow.ToUnixTimeMilliseconds()}");
            Environment.Exit(0);
        });
        ModelCases.Small().Fit(Noise(8, 4), Noise(8, 2), verbose: 0, callbacks: [exit]);
        That(false, "the process has ended");
    }

    [Isolated]
    public static void SettingsComeFirstAndOutputGoesToTheSink()
    {
        NDArray.From([1, 2]).Cast("float32").Save(Scratch("no python.npy"));
        That(!KerasRuntime.IsStarted);
        using StringWriter sink = new(), warnings = new();
        (KerasRuntime.Output, KerasRuntime.ErrorOutput) = (sink, warnings);
        KerasRuntime.Start(new() { CpuOnly = true, Environment = new Dictionary<string, string> { ["GREETING"] = "hello" } });
        Devices.EnableMemoryGrowth();
        Same(Devices.List(), ["CPU:0"]);
        Equal(PythonEscape.Evaluate<string>("__import__('os').environ['GREETING']"), "hello");

        // As in a service that has no standard output.
        PythonEscape.Evaluate<bool?>("[__import__('sys').__stdout__.close(), setattr(__import__('sys'), '__stdout__', None)][1]");
        using Sequential model = ModelCases.Small();
        model.Fit(Noise(8, 4), Noise(8, 2), epochs: 2);
        model.Predict(Noise(8, 4), verbose: 1);
        That(sink.ToString().Contains("Epoch 2/2") && sink.ToString().Contains("mae"));
        PythonEscape.Evaluate<bool?>("__import__('warnings').warn('careful')");
        That(warnings.ToString().Contains("careful"));

        Throws<InvalidOperationException>(Devices.UseCpuOnly, "too late");
        Throws<InvalidOperationException>(Devices.EnableMemoryGrowth, "too late");
        Throws<InvalidOperationException>(() => KerasRuntime.Start(new() { GpuMemoryGrowth = true }), "too late");
    }

    [Isolated]
    public static void MemoryStaysBounded()
    {
        const long Megabyte = 1 << 20;
        using Sequential model = new(Layers.Input(1024), Layers.Dense(1));
        model.Compile("sgd", "mse");
        long warm = 0;
        for (int batch = 0; batch < 10_000; batch++)
        {
            model.TrainOnBatch(NDArray.Zeros((16, 1024)), NDArray.Zeros((16, 1)));
            warm = batch == 2000 ? Settled() : warm;
        }

        // A leak of the batches would be 500 MB.
        That(Settled() - warm < 30 * Megabyte, $"training grew by {(Settled() - warm) / Megabyte} MB");

        long start = Settled();
        NDArray large = NDArray.Zeros(25_000_000); // made once, since .NET decides how long its own garbage stays
        for (int i = 0; i < 200; i++)
        {
            Tensor.From(large).Dispose();
        }

        using Tensor megabyte = NDArray.Zeros(1 << 18);
        for (int i = 0; i < 5000; i++)
        {
            _ = megabyte + 1;
        }

        long peak = Process.GetCurrentProcess().PeakWorkingSet64 - start;
        That(peak < 500 * Megabyte, $"the peak grew by {peak / Megabyte} MB");

        static long Settled()
        {
            GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
            return Environment.WorkingSet;
        }
    }

    private static T OnNewThread<T>(Func<T> work) => Task.Factory.StartNew(work, TaskCreationOptions.LongRunning).GetAwaiter().GetResult();

    private sealed class DisposesInItsFinalizer(Tensor tensor)
    {
        ~DisposesInItsFinalizer() => tensor.Dispose();
    }
}
