internal static class FusedLayerCases
{
    [Case]
    public static void LayerNormalizationRunsTheFusedOpOnRequest()
    {
        const string OpsOfCall = "lambda layer, x: [op.type for op in tf.function(lambda x: layer(x)).get_concrete_function(x).graph.get_operations()]";
        using Layer fused = Layers.LayerNormalization(fused: true), plain = Layers.LayerNormalization();
        Tensor x = Noise(64, 1024);
        Close(fused.Apply(x).ToNDArray(), plain.Apply(x).ToNDArray(), 1e-5);
        That(PythonEscape.Evaluate<string[]>(OpsOfCall, fused, x).Contains("FusedBatchNormV3"));
    }
}
