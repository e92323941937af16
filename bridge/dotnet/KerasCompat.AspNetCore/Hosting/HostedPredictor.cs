using System.Diagnostics;
using Microsoft.Extensions.Diagnostics.HealthChecks;

namespace KerasCompat.AspNetCore;

/// <summary>The predictor that a host injects. It outlives any one version of its model, and its callers share one queue.</summary>
internal sealed class HostedPredictor : IPredictor, IHealthCheck
{
    private readonly ModelKeeper keeper;
    private readonly RequestQueue queue;

    public HostedPredictor(string name, string path, HostedPredictorOptions options, Telemetry telemetry)
    {
        (Name, Options, Telemetry) = (name, options, telemetry);
        keeper = new(path, options, telemetry);
        queue = new(name, options, telemetry, () => keeper.Current.MayBatch, Answer);
        (Inputs, Outputs, ClassNames) = (Contract.Inputs.AsReadOnly(), Contract.Outputs.AsReadOnly(), Contract.ClassNames?.AsReadOnly());
    }

    public string Name { get; }

    public HostedPredictorOptions Options { get; }

    public Telemetry Telemetry { get; }

    public Contract Contract => keeper.Contract;

    public long Version => keeper.Current.Version;

    public string Engine => keeper.Current.Predictor.Engine;

    public IReadOnlyList<TensorSpec> Inputs { get; }

    public IReadOnlyList<TensorSpec> Outputs { get; }

    public IReadOnlyList<string>? ClassNames { get; }

    public IReadOnlyDictionary<string, string> Metadata => keeper.Current.Predictor.Metadata;

    public NDArray Predict(Data x)
    {
        Predictor.RequireOneOutput(Outputs.Count, nameof(PredictAll));
        return PredictAll(x)[0];
    }

    public Predictions PredictAll(Data x) => Named(RunAsync(x, blocks: true, default).GetAwaiter().GetResult());

    /// <summary>It goes past the queue, which would allocate.</summary>
    public int Predict<TInput, TOutput>(ReadOnlySpan<TInput> input, Span<TOutput> output, ReadOnlySpan<int> shape = default)
        where TInput : unmanaged
        where TOutput : unmanaged
    {
        ServedModel model = keeper.Hold();
        try
        {
            return model.Predictor.Predict(input, output, shape);
        }
        finally
        {
            model.Release();
        }
    }

    public async Task<NDArray> PredictAsync(Data x, CancellationToken cancellationToken = default)
    {
        Predictor.RequireOneOutput(Outputs.Count, nameof(PredictAllAsync));
        return (await RunAsync(x, blocks: false, cancellationToken).ConfigureAwait(false)).Outputs[0];
    }

    public async Task<Predictions> PredictAllAsync(Data x, CancellationToken cancellationToken = default) =>
        Named(await RunAsync(x, blocks: false, cancellationToken).ConfigureAwait(false));

    /// <summary>A caller that blocks waits here for the queue's thread, and so needs no other thread of the pool to go on.</summary>
    public async Task<Answer> RunAsync(Data x, bool blocks, CancellationToken cancellation)
    {
        using Activity? activity = Telemetry.StartRequest();
        long started = Stopwatch.GetTimestamp();
        try
        {
            cancellation.ThrowIfCancellationRequested();
            Request request = new(Contract.Rules.Arrange(Arguments.Required(x)), cancellation);
            queue.Add(request, blocks);
            using CancellationTokenRegistration leaving = cancellation.Register(() => queue.Cancel(request));
            Answer answer = blocks ? request.Task.GetAwaiter().GetResult() : await request.Task.ConfigureAwait(false);
            activity?.SetTag("version", answer.Version).SetTag("rows", request.Rows);
            Telemetry.EndRequest(activity, started, null);
            return answer;
        }
        catch (Exception error)
        {
            Telemetry.EndRequest(activity, started, error);
            throw;
        }
    }

    /// <summary>Spares a request that has no chance the reading of its body.</summary>
    public void ThrowIfBusy()
    {
        if (queue.IsFull)
        {
            PredictorBusyException busy = queue.Busy();
            Telemetry.EndRequest(null, Stopwatch.GetTimestamp(), busy);
            throw busy;
        }
    }

    public Task<HealthCheckResult> CheckHealthAsync(HealthCheckContext context, CancellationToken cancellationToken = default)
    {
        string? trouble = keeper.IsStale ? "The newest file was refused: the log says why." : queue.IsFull ? "The queue is full." : null;
        Dictionary<string, object> data = new() { ["version"] = Version, ["engine"] = Engine };
        return Task.FromResult(new HealthCheckResult(trouble is null ? HealthStatus.Healthy : HealthStatus.Degraded, trouble, data: data));
    }

    public void Dispose()
    {
        queue.Dispose();
        keeper.Dispose();
    }

    private void Answer(IReadOnlyList<Request> requests)
    {
        ServedModel? model = null;
        try
        {
            (model = keeper.Hold()).Answer(requests);
        }
        catch (Exception error)
        {
            foreach (Request request in requests)
            {
                request.Error = error;
            }
        }
        finally
        {
            model?.Release();
        }
    }

    private Predictions Named(Answer answer) => new(Outputs.Zip(answer.Outputs, (spec, array) => (spec.Name, array)));
}
