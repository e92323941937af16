internal static class ApplicationCases
{
    /// <summary>The smallest of each family. The larger ones differ only in name, and would take minutes.</summary>
    [Case]
    public static void EachFamilyBuildsWithoutWeights()
    {
        Shape size = (75, 75, 3);
        Dictionary<string, (int Features, Func<Model> Build)> families = new()
        {
            ["ConvNeXtTiny"] = (768, () => Applications.ConvNeXtTiny(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["DenseNet121"] = (1024, () => Applications.DenseNet121(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["EfficientNetB0"] = (1280, () => Applications.EfficientNetB0(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["EfficientNetV2B0"] = (1280, () => Applications.EfficientNetV2B0(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["InceptionResNetV2"] = (1536, () => Applications.InceptionResNetV2(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["InceptionV3"] = (2048, () => Applications.InceptionV3(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["MobileNetV2"] = (1280, () => Applications.MobileNetV2(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["MobileNetV3Small"] = (576, () => Applications.MobileNetV3Small(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["NASNetMobile"] = (1056, () => Applications.NASNetMobile(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["ResNet50"] = (2048, () => Applications.ResNet50(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["ResNet50V2"] = (2048, () => Applications.ResNet50V2(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["VGG16"] = (512, () => Applications.VGG16(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
            ["Xception"] = (2048, () => Applications.Xception(weights: null, inputShape: size, includeTop: false, pooling: "avg")),
        };
        foreach ((string name, (int features, Func<Model> build)) in families)
        {
            using Model model = build();
            That(model.Name.Replace("_", "").Replace("-", "").StartsWith(name, StringComparison.OrdinalIgnoreCase), model.Name);
            Equal<Shape>(model.Output.Shape, [null, features]);
        }
    }
}
