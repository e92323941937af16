/// <summary>The faster loop, its explanation and its switch.</summary>
internal static class SpeedCases
{
    [Case]
    public static void TheLoopExplainsItselfAndCanBeSwitchedOff()
    {
        NDArray x = Noise(16, 3), y = Noise(16, 1);
        using Sequential model = new(Layers.Input(3), Layers.LayerNormalization(name: "norm"), Layers.Dense(1));
        model.Compile("sgd", "mse");
        model.Fit(x, y, batchSize: 4, verbose: 0);
        That(model.Explain().Contains("many steps a call\n  norm: FusedBatchNormV3", StringComparison.Ordinal));
        KerasRuntime.Acceleration = false;
        try
        {
            model.Fit(x, y, verbose: 0);
            That(!KerasRuntime.Acceleration && model.Explain().Contains("fit: Keras's loop", StringComparison.Ordinal));
        }
        finally
        {
            KerasRuntime.Acceleration = true;
        }
    }
}
