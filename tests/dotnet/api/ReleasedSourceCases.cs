using static KerasCompat.Layers;
using static KerasCompat.Ops;

namespace Users;

/// <summary>Source that compiled before each layer had a type, and must go on compiling.</summary>
internal static class ReleasedSourceCases
{
    [Case]
    public static void FactoriesStillShareTheirTypes()
    {
        var layer = Layers.Flatten();
        layer = Layers.BatchNormalization();
        var recurrent = Layers.LSTM(2);
        recurrent = Layers.GRU(2);
        var chosen = layer.Built ? Layers.MaxPooling1D() : Layers.AveragePooling1D(2);
        var several = new[] { Layers.Dense(1), Flatten(), chosen, recurrent };
        var results = TopK(Vector(1, 2), 1);
        results = Split(Vector(1, 2), 2);
        Equal(several.Length + results.Length, 6);

        // Each of these names is now a type too.
        Func<Tensor, Tensor, Tensor> larger = Maximum;
        Close(larger(results[0], results[1]), [2]);
    }

    [Case]
    public static void AUsersClassMayHaveALayersName()
    {
        using var model = new Sequential(Input(1), new Dropout(), Layers.Dropout(0.5));
        Close(model.Apply(NDArray.Full((1, 1), 3f)), [6]);
        Same(model.GetLayers().Select(layer => layer.GetType()), [typeof(Dropout), typeof(KerasCompat.Dropout)]);
    }
}

internal sealed class Dropout : Layer
{
    protected override Tensor Call(Tensor input, bool training) => input * 2;
}
