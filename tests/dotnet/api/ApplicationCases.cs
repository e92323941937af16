internal static class ApplicationCases
{
    /// <summary>The smallest of each family. The larger ones differ only in name, and would take minutes.</summary>
    [Case]
    public static void EachFamilyBuildsWithoutWeightsAsInPython()
    {
        Shape size = (75, 75, 3);
        Dictionary<string, Func<Model>> families = new()
        {
            ["ConvNeXtTiny"] = () => Applications.ConvNeXtTiny(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["DenseNet121"] = () => Applications.DenseNet121(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["EfficientNetB0"] = () => Applications.EfficientNetB0(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["EfficientNetV2B0"] = () => Applications.EfficientNetV2B0(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["InceptionResNetV2"] = () => Applications.InceptionResNetV2(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["InceptionV3"] = () => Applications.InceptionV3(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["MobileNetV2"] = () => Applications.MobileNetV2(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["MobileNetV3Small"] = () => Applications.MobileNetV3Small(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["NASNetMobile"] = () => Applications.NASNetMobile(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["ResNet50"] = () => Applications.ResNet50(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["ResNet50V2"] = () => Applications.ResNet50V2(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["VGG16"] = () => Applications.VGG16(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
            ["Xception"] = () => Applications.Xception(weights: null, inputShape: size, includeTop: false, pooling: "avg"),
        };
        const string Stock = """
            lambda name: getattr(__import__("keras").applications, name)(
                weights=None, input_shape=(75, 75, 3), include_top=False, pooling="avg")
            """;
        foreach ((string name, Func<Model> build) in families)
        {
            using Model ours = build(), stock = PythonEscape.Evaluate<Model>(Stock, name);
            Equal((ours.Name, ours.CountParams(), ours.Output.Shape), (stock.Name, stock.CountParams(), stock.Output.Shape));
        }
    }
}
