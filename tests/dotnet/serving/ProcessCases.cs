using System.Diagnostics;
using static Written;

internal static class ProcessCases
{
    [Isolated]
    public static void PythonCanStartLater()
    {
        Predictor predictor = Predictor.Load(File("dense"));
        KeepCalling(predictor, Noise(1, 4));
        using Model model = Model.Load(File("dense.keras"));
        Close(predictor.Predict(Noise(3, 4)), model.Predict(Noise(3, 4)), 1e-5);
    }

    [Isolated]
    public static void ExitsDuringCalls()
    {
        Predictor predictor = Predictor.Load(File("convolutional"));
        KeepCalling(predictor, Noise(1, 12, 12, 1));
        KeepCalling(predictor, Noise(512, 12, 12, 1));
    }

    [Isolated]
    public static void ExitsDuringACallThatNeverEnds()
    {
        Predictor predictor = Predictor.Load(File("endless"));
        predictor.Predict(NDArray.Scalar(0f));
        new Thread(() => predictor.Predict(NDArray.Scalar(1f))) { IsBackground = true }.Start();
        Thread.Sleep(200);
    }

    [Isolated]
    public static void AWrongLibraryCanBeCorrected()
    {
        Throws<KerasException>(() => Predictor.Load(File("dense"), library: "nowhere"), "nowhere", "KERAS_COMPAT_TENSORFLOW");
        System.IO.File.WriteAllText("libtensorflow_cc.so.2", "not a library");
        Throws<KerasException>(() => Predictor.Load(File("dense"), library: "."), "cannot be loaded");
        Predictor.Load(File("dense")).Dispose();
    }

    /// <summary>test_serving.py runs it with each way to find the library.</summary>
    public static void ServeWithoutPython()
    {
        PredictorCases.GivesPythonsPredictionsAtAnyBatchSize();
        That(!KerasRuntime.IsStarted);
        using Process self = Process.GetCurrentProcess();
        That(!self.Modules.Cast<ProcessModule>().Any(module => module.ModuleName.StartsWith("libpython", StringComparison.Ordinal)));
    }

    public static void ReportRefusal() => Console.WriteLine(Throws<KerasException>(() => Predictor.Load(File("dense"))).Message);

    private static void KeepCalling(Predictor predictor, NDArray x)
    {
        TaskCompletionSource called = new();
        new Thread(() =>
        {
            while (true)
            {
                predictor.Predict(x);
                called.TrySetResult();
                Thread.Yield();
            }
        })
        { IsBackground = true }.Start();
        called.Task.Wait();
    }
}
