using System.Net;
using System.Net.Sockets;

/// <summary>Each worker of a cluster of two runs this. Its plain models are what one process computes.</summary>
internal static class StrategyCases
{
    private static readonly NDArray X = Noise(31, 6), Y = Noise(31, 2);

    [Isolated]
    public static async Task TwoWorkers()
    {
        string? config = Environment.GetEnvironmentVariable("TF_CONFIG");
        RefusesBadConfigs();
        GivesUpOnAnAbsentWorker();
        Environment.SetEnvironmentVariable("TF_CONFIG", config);
        Strategy strategy = Strategy.MultiWorkerMirrored();
        Equal(strategy.Replicas, 2);
        Throws<InvalidOperationException>(() => Strategy.MultiWorkerMirrored(), "too late");

        // Built on one thread, fitted on another, and used from a third.
        using Model spread = await Task.Run(() => strategy.Build(Make));
        using Model alone = Make();
        using (Gradients.Override("Tanh", (op, grads) => [grads[0] * 0.5]))
        {
            History expected = alone.Fit(X, Y, batchSize: 15, epochs: 2, verbose: 0);
            History actual = await spread.FitAsync(X, Y, batchSize: 15, epochs: 2, verbose: 0);
            Close(actual["loss"][^1], expected["loss"][^1], 1e-5);
        }

        Close(await Task.Run(() => spread.Predict(X, batchSize: 15)), alone.Predict(X), 1e-5);
        Close(spread.Predict(X), alone.Predict(X), 1e-5);
        Close(spread.Evaluate(X, Y, verbose: 0)["loss"], alone.Evaluate(X, Y, verbose: 0)["loss"], 1e-5);
        spread.Save("model.keras");
        Equal(File.Exists("model.keras"), strategy.IsChief);
        if (strategy.IsChief)
        {
            using Predictor predictor = spread.ToPredictor();
            Close(predictor.Predict(X), alone.Predict(X), 1e-5);
        }

        Throws<FormatException>(() => strategy.Build<Model>(() => throw new FormatException("mine")), "mine");
        Throws<ArgumentException>(() => Strategy.Mirrored("GPU:7"), "GPU:7", "CPU:0");
        using Model mixed = strategy.Build(Make);
        mixed.Compile(Optimizers.Adam(), "mse");
        Throws<ArgumentException>(() => mixed.Fit(X, Y, verbose: 0), "outside the strategy", "Strategy.Build");

        // The chief dies, and with it the service that coordinates the workers.
        Throws<IOException>(() => spread.Fit(X, Y, batchSize: 15, epochs: 9, verbose: 0, callbacks: [new Dies(strategy.IsChief)]), "A worker has stopped");
    }

    private static void RefusesBadConfigs()
    {
        foreach ((string config, string cause) in new[]
        {
            ("{'cluster': {}}", "not JSON at character 2"),
            ("""{"cluster": {"worker": ["127.0.0.1:1"]}}""", "a task with a type and an index"),
            ("""{"cluster": {"worker": ["127.0.0.1"]}, "task": {"type": "worker", "index": 0}}""", "host:port"),
            ("""{"cluster": {"worker": ["127.0.0.1:1"]}, "task": {"type": "worker", "index": 1}}""", "names worker 1"),
            ("""{"cluster": {"ps": ["127.0.0.1:1"]}, "task": {"type": "ps", "index": 0}}""", "but not ps"),
        })
        {
            Environment.SetEnvironmentVariable("TF_CONFIG", config);
            Throws<ArgumentException>(() => Strategy.MultiWorkerMirrored(), cause);
        }
    }

    private static void GivesUpOnAnAbsentWorker()
    {
        using Socket silent = new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
        silent.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        Environment.SetEnvironmentVariable(
            "TF_CONFIG", $$$"""{"cluster": {"worker": ["127.0.0.1:0", "{{{silent.LocalEndPoint}}}"]}, "task": {"type": "worker", "index": 0}}""");
        Throws<IOException>(() => Strategy.MultiWorkerMirrored(TimeSpan.FromSeconds(0.2)), $"No worker started at {silent.LocalEndPoint}");
    }

    private static Model Make()
    {
        Utils.SetRandomSeed(0);
        var model = new Sequential(Layers.Input(6), Layers.Dense(5, activation: "tanh"), new Doubled(), Layers.Dense(2));
        model.Compile(Optimizers.SGD(0.05, momentum: 0.9), "mse");
        return model;
    }

    private sealed class Doubled : Layer
    {
        protected override Tensor Call(Tensor input, bool training) => input * 2;
    }

    private sealed class Dies(bool dies) : Callback
    {
        public override void OnEpochEnd(int epoch, Logs logs)
        {
            if (dies)
            {
                System.Diagnostics.Process.GetCurrentProcess().Kill();
            }
        }
    }
}
