using System.Diagnostics;
using System.Security.Claims;
using Microsoft.Extensions.Options;

internal static class HostCases
{
    private static readonly NDArray Row = NDArray.From([1f, 10f], 1, 2);

    [Case]
    public static async Task InjectsByNameWithOptionsFromConfiguration()
    {
        await using Service service = await Service.Start(
            "double.onnx",
            build: builder =>
            {
                builder.Services.AddPredictor("other", "overruled.onnx");
                builder.Configuration["Predictors:other:Path"] = Service.Written("triple.onnx");
                builder.Configuration["Predictors:m:MaxRequestBytes"] = "10";
            },
            map: app =>
            {
                app.MapPredictor("m");
                app.MapGet("/own", async ([FromKeyedServices("other")] IPredictor other) => (await other.PredictAsync(Row)).ToArray<float>());
            });
        await service.Answers(null, "[3,30]", "/own");
        await service.Refuses("""{"instances": [[1, 2]]}""", 413, "10 bytes");
        Throws<InvalidOperationException>(() => service.App.Services.GetService<IPredictor>(), "m, other", "FromKeyedServices");
        Throws<InvalidOperationException>(() => service.App.MapPredictor("third"), "AddPredictor(\"third\"");
    }

    [Case]
    public static void NeedsNoHostAndEndsWithItsContainer()
    {
        IPredictor predictor;
        using (ServiceProvider provider = new ServiceCollection().AddPredictor("m", Service.Written("double.onnx")).BuildServiceProvider())
        {
            predictor = provider.GetRequiredService<IPredictor>();
            Equal(predictor.Predict(Row), NDArray.From([2f, 20f], 1, 2));
            Equal(predictor.Predict(NDArray.Zeros((0, 2))).Shape, new Shape(0, 2));
        }

        Throws<ObjectDisposedException>(() => predictor.Predict(Row));
    }

    [Case]
    public static void AMistakeStopsTheStart()
    {
        Throws<FileNotFoundException>(() => Start("nothing.onnx", "Watch", "true"), "nothing.onnx");
        Throws<OptionsValidationException>(() => Start("double.onnx", "MaxBatchSize", "0"), "Predictors:m:MaxBatchSize must be 1 or more");
        Throws<InvalidOperationException>(() => Start("double.onnx", "MaxBatch", "8"), "'MaxBatch'");
        Throws<ArgumentException>(() => new ServiceCollection().AddPredictor("a/{b}", "m.onnx"), "letters");
        Throws<ArgumentException>(() => new ServiceCollection().AddPredictor("m", "m.onnx").AddPredictor("M", "m.onnx"), "already");

        static void Start(string path, string key, string value) =>
            Service.Start(path, build: builder => builder.Configuration[$"Predictors:m:{key}"] = value).GetAwaiter().GetResult();
    }

    [Case]
    public static async Task AuthorizationCoversEveryRoute()
    {
        await using Service service = await Service.Start(
            "double.onnx",
            build: builder => builder.Services.AddAuthorization().AddAuthentication().AddBearerToken(),
            map: app =>
            {
                app.Use((context, next) =>
                {
                    context.User = context.Request.Query.ContainsKey("known") ? new(new ClaimsIdentity("query")) : context.User;
                    return next(context);
                });
                app.UseAuthorization();
                app.MapGroup("/api").MapPredictor("m").RequireAuthorization();
            });
        foreach (string route in new[] { "", "/metadata", ":predict", "/versions/1", "/versions/1/metadata", "/versions/1:predict" })
        {
            string? body = route.Contains(':') ? """{"instances": [[1, 2]]}""" : null;
            Equal((await service.Send(body, $"/api/v1/models/m{route}")).Status, 401);
            Equal((await service.Send(body, $"/api/v1/models/m{route}?known")).Status, 200);
        }
    }

    [Case]
    public static async Task ReportsEachRequestAsAMeasurementAndAnActivity()
    {
        List<Activity> ended = [];
        using ActivityListener listener = new()
        {
            ShouldListenTo = source => source.Name == "KerasCompat.AspNetCore",
            Sample = (ref _) => ActivitySamplingResult.AllData,
            ActivityStopped = ended.Add,
        };
        ActivitySource.AddActivityListener(listener);
        await using Service service = await Service.Start("double.onnx");
        using Activity caller = new Activity("caller").Start();
        await service.Predictor.PredictAsync(Row);
        Throws<ArgumentException>(() => service.Predictor.Predict(Vector(1)));
        Same(ended.Select(one => $"{one.DisplayName} {one.Parent == caller} {one.GetTagItem("outcome")} {one.Status}"), ["predict m True ok Unset", "predict m True invalid Error"]);
        Equal((service.Measured("request.duration", "ok").Length, service.Measured("request.duration", "invalid").Length), (1, 1));
        That(service.Logged.Single().StartsWith("Information: Model m serves version 1", StringComparison.Ordinal));
    }
}
