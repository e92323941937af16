using System.Diagnostics;
using System.Runtime.InteropServices;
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
    public static void ExitsDuringCallsToOnnxRuntime()
    {
        KeepCalling(Predictor.Load(File("dense.onnx")), Noise(1, 4));
        KeepCalling(Predictor.Load(File("convolutional.onnx")), Noise(512, 12, 12, 1));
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
    public static void AFullTemporaryFolderIsReportedAsThat()
    {
        using Sequential model = new(Layers.Input(300), Layers.Dense(300));
        using var ignored = PosixSignalRegistration.Create((PosixSignal)25, signal => signal.Cancel = true); // SIGXFSZ: a full disk sends none
        PythonEscape.Evaluate<bool?>("lambda size: (r := __import__('resource')).setrlimit(r.RLIMIT_FSIZE, (size, size))", 100_000);
        foreach (string? engine in new[] { null, "tensorflow" })
        {
            Throws<IOException>(() => model.ToPredictor(new() { Engine = engine }), "too large");
        }
    }

    [Isolated]
    public static void AWrongLibraryCanBeCorrected()
    {
        Throws<KerasException>(() => Predictor.Load(File("dense"), library: "nowhere"), "nowhere", "KERAS_COMPAT_TENSORFLOW");
        System.IO.File.WriteAllText("libtensorflow_cc.so.2", "not a library");
        Throws<KerasException>(() => Predictor.Load(File("dense"), library: "."), "cannot be loaded");
        Predictor.Load(File("dense")).Dispose();

        Throws<KerasException>(() => Predictor.Load(File("dense.onnx"), library: "nowhere"), "nowhere", "KERAS_COMPAT_ONNXRUNTIME");
        System.IO.File.WriteAllText("libonnxruntime.so", "not a library");
        Throws<KerasException>(() => Predictor.Load(File("dense.onnx"), library: "."), "cannot be loaded");
        Predictor.Load(File("dense.onnx")).Dispose();
    }

    /// <summary>test_serving.py runs it with each way to find the library.</summary>
    public static void ServeWithoutPython()
    {
        foreach (string name in new[] { "dense", "pair", "convolutional", "text" })
        {
            using Predictor predictor = Predictor.Load(File(name));
            AgreesWithPython(predictor, name);
        }

        That(!KerasRuntime.IsStarted && !HasLoaded("python") && HasLoaded("tensorflow"));
    }

    /// <summary>test_serving.py runs it with each place for the library, and checks that the errors print nothing.</summary>
    public static void ServeOnnxAlone()
    {
        using Predictor predictor = Predictor.Load(File("pair.onnx"));
        AgreesWithPython(predictor, "pair");
        OnnxCases.AnOpThatFailsThrowsAndLeavesThePredictorUsable();
        OnnxCases.RefusesExternalDataThatIsOutsideOrMissing();
        OnnxCases.AnInitializerIsNoInputAndMayBeExternal();
        That(!HasLoaded("python") && !HasLoaded("tensorflow") && HasLoaded("onnxruntime"));
    }

    public static void ReportRefusal() => Console.WriteLine(Throws<KerasException>(() => Predictor.Load(File("dense"))).Message);

    private static bool HasLoaded(string library)
    {
        using Process self = Process.GetCurrentProcess();
        return self.Modules.Cast<ProcessModule>().Any(module => module.ModuleName.StartsWith($"lib{library}", StringComparison.Ordinal));
    }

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
