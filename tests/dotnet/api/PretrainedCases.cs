internal static class PretrainedCases
{
    private static readonly string[] Texts = ["My card was lost", "", "😀 Zoë flew from São Paulo\0 to 東京, with Angela Merkel \ud83d", "card"];

    [Case]
    public static void ANewHeadLearnsFromTextsAndItsExportClassifiesAlike()
    {
        string[] names = ["lost", "travel", "other"];
        NDArray texts = NDArray.From(Texts), labels = NDArray.From([0, 2, 1, 0]);
        using Model intents = Pretrained.Load(Tiny("distilbert-classifier"), classNames: names);
        intents.Compile(Optimizers.Adam(0.1), Losses.SparseCategoricalCrossentropy(fromLogits: true));
        intents.Fit(Dataset.From(texts, labels), epochs: 40, verbose: 0);
        string path = Scratch("intents.onnx");
        intents.Export(path);

        using Predictor served = Predictor.Load(path);
        Classification[] own = intents.Classify(Texts), exported = served.Classify(texts);
        Same(own.Select(best => best.Name), ["lost", "other", "travel", "lost"]);
        Same(exported.Select(best => best.Index), [0, 2, 1, 0]);
        Close(Vector([.. own.Select(best => best.Probability)]), Vector([.. exported.Select(best => best.Probability)]), 1e-4);
        Throws<InvalidOperationException>(() => intents.FindEntities("card"), "call Classify");

        Pretrained.Unfreeze(intents, loraRank: 1);
        using Model ids = Pretrained.IdModel(intents);
        Close(ids.Predict(Pretrained.Tokenize(intents, texts)), served.Predict(texts), 1e-4);
    }

    [Case]
    public static void EntitiesHaveTheSameSpansInAModelAndItsPredictor()
    {
        using Model model = Pretrained.Load(Tiny("bert-entities"));
        using Predictor served = model.ToPredictor();
        NamedEntity[] found = model.FindEntities(Texts)[2];
        That(found.Length > 0 && found.All(entity => Texts[2][entity.Start..entity.End] == entity.Text));
        Same(served.FindEntities(Texts)[2].Select(entity => (entity.Name, entity.Start, entity.End)), found.Select(entity => (entity.Name, entity.Start, entity.End)));
        Throws<InvalidOperationException>(() => model.Classify("card"), "FindEntities");
    }

    [Case]
    public static void APredictorTakesDecodedPixelsAsBytes()
    {
        using Sequential model = new(Layers.Input([null, null, 3]), Layers.GlobalMaxPooling2D()) { ClassNames = ["red", "green", "blue"] };
        using Predictor served = model.ToPredictor();
        byte[,,,] pixels = { { { { 9, 255, 0 }, { 200, 0, 0 } } } };
        Equal(served.Classify(pixels)[0], model.Classify(pixels)[0]);
        Close(served.Predict(pixels), NDArray.From([200f, 255, 0], 1, 3));
        Throws<ArgumentException>(() => model.Classify(Noise(1, 2, 3)), "add a first axis");
    }

    [Case]
    public static void AnyModelClassifiesOnceItHasClassNames()
    {
        using Sequential model = new(Layers.Input(2), Layers.Softmax());
        NDArray x = NDArray.From([0f, MathF.Log(3)], 1, 2);
        Throws<InvalidOperationException>(() => model.Classify(x), "no class names");
        model.ClassNames = ["no", "yes"];
        string path = Scratch("model.keras");
        model.Save(path);
        using Model loaded = Model.Load(path);
        Classification[] ranked = loaded.Classify(x, top: 5)[0];
        Same(ranked.Select(each => each.Name), ["yes", "no"]);
        Close(ranked[0].Probability, 0.75);
    }

    private static string Tiny(string name) => Path.Combine(Environment.GetEnvironmentVariable("FIXTURES")!, "pretrained", "tiny", name);
}
