using System.Collections.Concurrent;
using System.Diagnostics.Metrics;
using System.Text.Json;
using Microsoft.Extensions.Diagnostics.HealthChecks;

/// <summary>A running service of one model, "m", with all that it has logged and measured.</summary>
internal sealed class Service : IAsyncDisposable, ILoggerProvider, ILogger
{
    public const string PredictUrl = "/v1/models/m:predict";

    private readonly MeterListener listener = new();
    private readonly ConcurrentQueue<(string Instrument, double Value, string? Outcome)> measurements = new();

    public WebApplication App { get; private set; } = null!;

    public HttpClient Client { get; } = new(new SocketsHttpHandler { UseProxy = false });

    public ConcurrentQueue<string> Logged { get; } = new();

    public IPredictor Predictor => App.Services.GetRequiredKeyedService<IPredictor>("m");

    public static string Written(string name) => Path.Combine(Environment.GetEnvironmentVariable("FILES")!, name);

    /// <summary>The path is absolute, or names a file that hosted_files.py wrote.</summary>
    public static async Task<Service> Start(
        string path, Action<HostedPredictorOptions>? configure = null, Action<WebApplicationBuilder>? build = null, Action<WebApplication>? map = null)
    {
        Service service = new();
        WebApplicationBuilder builder = WebApplication.CreateSlimBuilder(["--urls", "http://127.0.0.1:0"]);
        builder.Logging.ClearProviders().AddProvider(service).AddFilter("Microsoft", LogLevel.None);
        builder.Services.AddPredictor("m", Written(path), options =>
        {
            options.WatchInterval = TimeSpan.FromMilliseconds(10);
            configure?.Invoke(options);
        });
        build?.Invoke(builder);
        service.App = builder.Build();
        service.Listen();
        (map ?? (app => app.MapPredictor("m")))(service.App);
        await service.App.StartAsync();
        service.Client.BaseAddress = new(service.App.Urls.Single());
        return service;
    }

    public static async Task Until(Func<bool> condition)
    {
        using CancellationTokenSource patience = new(TimeSpan.FromMinutes(1));
        while (!condition())
        {
            await Task.Delay(2, patience.Token);
        }
    }

    public double[] Measured(string instrument, string? outcome = null) =>
        [.. measurements.Where(one => one.Instrument == $"keras_compat.{instrument}" && (outcome is null || one.Outcome == outcome)).Select(one => one.Value)];

    public async Task<HealthStatus> Health() => (await App.Services.GetRequiredService<HealthCheckService>().CheckHealthAsync()).Entries["m"].Status;

    /// <summary>Posts the body, or gets the URL if there is none.</summary>
    public async Task<(int Status, string Body)> Send(string? body, string url = PredictUrl, CancellationToken cancellation = default)
    {
        using HttpRequestMessage request = new(body is null ? HttpMethod.Get : HttpMethod.Post, url) { Content = body is null ? null : new StringContent(body) };
        using HttpResponseMessage response = await Client.SendAsync(request, cancellation);
        return ((int)response.StatusCode, await response.Content.ReadAsStringAsync(cancellation));
    }

    public async Task Answers(string? body, string expected, string url = PredictUrl) => Equal(await Send(body, url), (200, expected), url + body);

    public async Task Refuses(string? body, int status, string cause, string url = PredictUrl)
    {
        (int actual, string answer) = await Send(body, url);
        That(actual == status && JsonElement.Parse(answer).GetProperty("error").GetString()!.Contains(cause), $"{url} {body} gets {status}, {cause}: {actual} {answer}");
    }

    public async ValueTask DisposeAsync()
    {
        Client.Dispose();
        await App.StopAsync();
        await App.DisposeAsync();
        listener.Dispose();
    }

    void IDisposable.Dispose()
    {
    }

    ILogger ILoggerProvider.CreateLogger(string categoryName) => this;

    IDisposable? ILogger.BeginScope<TState>(TState state) => null;

    bool ILogger.IsEnabled(LogLevel logLevel) => true;

    void ILogger.Log<TState>(LogLevel logLevel, EventId eventId, TState state, Exception? exception, Func<TState, Exception?, string> formatter) =>
        Logged.Enqueue($"{logLevel}: {formatter(state, exception)}");

    private void Listen()
    {
        IMeterFactory ours = App.Services.GetRequiredService<IMeterFactory>();
        listener.InstrumentPublished = (instrument, _) =>
        {
            if (instrument.Meter.Scope == ours && instrument.Meter.Name == "KerasCompat.AspNetCore")
            {
                listener.EnableMeasurementEvents(instrument);
            }
        };
        listener.SetMeasurementEventCallback<double>((instrument, value, tags, _) => Record(instrument, value, tags));
        listener.SetMeasurementEventCallback<long>((instrument, value, tags, _) => Record(instrument, value, tags));
        listener.SetMeasurementEventCallback<int>((instrument, value, tags, _) => Record(instrument, value, tags));
        listener.Start();

        void Record(Instrument instrument, double value, ReadOnlySpan<KeyValuePair<string, object?>> tags) =>
            measurements.Enqueue((instrument.Name, value, (string?)tags.ToArray().SingleOrDefault(tag => tag.Key == "outcome").Value));
    }
}
