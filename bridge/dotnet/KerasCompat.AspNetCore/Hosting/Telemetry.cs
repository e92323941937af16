using System.Diagnostics;
using System.Diagnostics.Metrics;
using Microsoft.Extensions.Logging;

namespace KerasCompat.AspNetCore;

/// <summary>All that one hosted model reports: its log, its measurements and its activities.</summary>
internal sealed partial class Telemetry
{
    private const string SourceName = "KerasCompat.AspNetCore";

    private static readonly ActivitySource Activities = new(SourceName);
    private static readonly InstrumentAdvice<double> Seconds = new()
    {
        HistogramBucketBoundaries = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    };

    private readonly string name;
    private readonly KeyValuePair<string, object?> model;
    private readonly ILogger logger;
    private readonly Histogram<double> duration;
    private readonly Histogram<int> batchSize;
    private readonly UpDownCounter<int> queueLength;
    private readonly Counter<long> loads;

    public Telemetry(string name, ILoggerFactory loggers, IMeterFactory meters)
    {
        (this.name, model, logger) = (name, new("model", name), loggers.CreateLogger(SourceName));
        Meter meter = meters.Create(SourceName);
        duration = meter.CreateHistogram("keras_compat.request.duration", "s", "The time from a request to its answer, with its wait.", advice: Seconds);
        batchSize = meter.CreateHistogram("keras_compat.batch.size", "{request}", "The requests that one call of the model answered.", advice: new InstrumentAdvice<int>
        {
            HistogramBucketBoundaries = [1, 2, 4, 8, 16, 32, 64, 128],
        });
        queueLength = meter.CreateUpDownCounter<int>("keras_compat.queue.length", "{request}", "The requests that are waiting.");
        loads = meter.CreateCounter<long>("keras_compat.model.loads", "{load}", "The attempts to load a model.");
    }

    public Activity? StartRequest() => Activities.HasListeners() ? Activities.StartActivity($"predict {name}")?.SetTag(model.Key, name) : null;

    public void EndRequest(Activity? activity, long started, Exception? error)
    {
        string outcome = error switch
        {
            null => "ok",
            ArgumentException => "invalid",
            PredictorBusyException => "busy",
            OperationCanceledException => "cancelled",
            _ => "failed",
        };
        duration.Record(Stopwatch.GetElapsedTime(started).TotalSeconds, model, new("outcome", outcome));
        activity?.SetTag("outcome", outcome).SetStatus(error is null ? ActivityStatusCode.Unset : ActivityStatusCode.Error);
    }

    public void Ran(int requests) => batchSize.Record(requests, model);

    public void QueueChanged(int change) => queueLength.Add(change, model);

    public void Loaded(long version, string path, string engine)
    {
        loads.Add(1, model, new("outcome", "ok"));
        LogLoaded(logger, name, version, path, engine);
    }

    public void Refused(long version, string path, string cause)
    {
        loads.Add(1, model, new("outcome", "refused"));
        LogRefused(logger, name, version, path, cause);
    }

    public void StoppedBatching(long version) => LogStoppedBatching(logger, name, version);

    public void Failed(Exception error) => LogFailed(logger, error, name);

    [LoggerMessage(1, LogLevel.Information, "Model {Model} serves version {Version} from {Path}, on {Engine}.")]
    private static partial void LogLoaded(ILogger logger, string model, long version, string path, string engine);

    [LoggerMessage(2, LogLevel.Error, "Model {Model} keeps version {Version}, and refuses what is now at {Path}. {Cause}")]
    private static partial void LogRefused(ILogger logger, string model, long version, string path, string cause);

    [LoggerMessage(3, LogLevel.Information, "Model {Model}, version {Version}, answers a row differently in a batch, so each request runs alone.")]
    private static partial void LogStoppedBatching(ILogger logger, string model, long version);

    [LoggerMessage(4, LogLevel.Error, "Model {Model} failed on a request.")]
    private static partial void LogFailed(ILogger logger, Exception error, string model);
}
