/// <summary>A file holds only the names of delegates.</summary>
internal static class DelegateCases
{
    private static readonly NDArray X = Noise(3, 2);

    [Case]
    public static void LambdasOfTwoClassesAreSuppliedByLayerNameAndCloned()
    {
        using Sequential model = new(Layers.Input(2), Doubling.Layer(), new Sequential(Layers.Input(2), Squaring.Layer()));
        Equal(model.Clone().Predict(X), model.Predict(X));
        foreach (string path in (string[])[Scratch("lambdas.keras"), Scratch("lambdas.h5")])
        {
            model.Save(path);
            Throws<ArgumentException>(() => Model.Load(path, new() { { "lambda_0_0", x => x * 2 } }), "twice");
            using Model loaded = Model.Load(path, new() { { "twice", x => x * 2 }, { "square", Squaring.Layer() } });
            Equal(loaded.Predict(X), model.Predict(X));
            loaded.Save(path);
            using Model again = Model.Load(path, new() { { "twice", Activation.From(x => x * 2, "other") }, { "square", x => x * x } });
            Equal(again.Predict(X), model.Predict(X));
        }
    }

    [Case]
    public static void ALoneLambdaIsSuppliedByItsLayersNameOrItsMethods()
    {
        using Sequential model = new(Layers.Input(2), Layers.Lambda(Thrice, name: "layer"));
        string path = Scratch("lone.keras");
        model.Save(path);
        foreach (string name in (string[])[nameof(Thrice), "layer"])
        {
            Equal(Model.Load(path, new() { { name, Activation.From(Thrice, name) } }).Predict(X), model.Predict(X));
        }

        static Tensor Thrice(Tensor x) => x * 3;
    }

    [Case]
    public static void TwoDelegatesUnderOneNameAreRefusedWhenSaved()
    {
        static Layer Scaling(int factor) => Layers.Activation(Activation.From(x => x * factor, "scaling"));
        using Sequential activations = new(Layers.Input(2), Scaling(2), Scaling(3));
        Throws<ArgumentException>(() => activations.Save(Scratch("twins.keras")), "'scaling'");

        Tensor input = Layers.Input(2);
        using Model model = new(input, [Layers.Dense(1).Apply(input), Layers.Dense(1).Apply(input)]);
        model.Compile("sgd", [Doubling.Loss(), Squaring.Loss()]);
        Throws<ArgumentException>(() => model.Save(Scratch("twins.keras")), "'lambda_1_0'");
        model.SaveWeights(Scratch("twins.weights.h5"));
    }

    [Case]
    public static void ADelegateWithOneOfKerasNamesIsNotTakenForKeras()
    {
        Activation relu = Activation.From(x => x * 2, "relu");
        Loss huber = Loss.From((_, yPred) => yPred, "huber");
        using Sequential model = new(Layers.Input(2), Layers.Activation(relu));
        model.Compile("sgd", huber);
        Equal(model.Clone().Predict(X), model.Predict(X));
        string path = Scratch("shadow.keras");
        model.Save(path);
        Throws<ArgumentException>(() => Model.Load(path), "relu");
        using Model loaded = Model.Load(path, new() { { "relu", relu }, { "huber", huber } });
        Same(loaded.Evaluate(X, X, verbose: 0), model.Evaluate(X, X, verbose: 0));
    }

    private static class Doubling
    {
        public static Layer Layer() => Layers.Lambda(x => x * 2, name: "twice");

        public static Loss Loss() => KerasCompat.Loss.From((_, yPred) => yPred * 2);
    }

    private static class Squaring
    {
        public static Layer Layer() => Layers.Lambda(x => x * x, name: "square");

        public static Loss Loss() => KerasCompat.Loss.From((_, yPred) => yPred * yPred);
    }
}
