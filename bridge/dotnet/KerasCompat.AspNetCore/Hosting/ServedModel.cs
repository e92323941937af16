namespace KerasCompat.AspNetCore;

/// <summary>
/// One version of a model. It lives while anyone holds it, and joins requests only as long as it is seen to give each the answer
/// that it would get alone. That is not so where a model normalizes over the batch, or pads to its longest text.
/// </summary>
internal sealed class ServedModel
{
    // Made-up rows can miss what real ones show, so the first batches, and a few ever after, are computed both ways.
    private const int FirstTrials = 3, TrialPeriod = 200;

    private readonly Telemetry telemetry;
    private readonly int[] inputPlaces, outputPlaces;
    private volatile bool mayBatch, isProven;
    private long batches;
    private int holders = 1;

    /// <exception cref="InvalidDataException">The model does not keep the contract.</exception>
    public ServedModel(Predictor predictor, long version, Contract contract, bool allowsBatches, Telemetry telemetry)
    {
        (Predictor, Version, this.telemetry) = (predictor, version, telemetry);
        (inputPlaces, outputPlaces) = contract.Match(predictor.Description);
        mayBatch = allowsBatches && LooksBatchable(predictor.Description);
        if (!predictor.Description.KeepsState)
        {
            Warm(Probes.For(contract.Inputs));
        }
    }

    public Predictor Predictor { get; }

    public long Version { get; }

    public bool MayBatch => mayBatch;

    /// <summary>How it failed on made-up rows, or null. That need be no fault: a model of encoded images refuses them all.</summary>
    public string? ProbeFailure { get; private set; }

    /// <summary>False if the last holder has let go.</summary>
    public bool TryHold()
    {
        for (int seen = Volatile.Read(ref holders); seen > 0; seen = Volatile.Read(ref holders))
        {
            if (Interlocked.CompareExchange(ref holders, seen + 1, seen) == seen)
            {
                return true;
            }
        }

        return false;
    }

    public void Release()
    {
        if (Interlocked.Decrement(ref holders) == 0)
        {
            Predictor.Dispose();
        }
    }

    /// <summary>Gives each request its own answer or its own error.</summary>
    public void Answer(IReadOnlyList<Request> requests)
    {
        bool isBatch = requests.Count > 1 && mayBatch;
        bool isTrial = isBatch && (!isProven || (Interlocked.Increment(ref batches) is var count && (count <= FirstTrials || count % TrialPeriod == 0)));
        if (isBatch && !isTrial && TryTogether(requests) is NDArray[][] answers)
        {
            telemetry.Ran(requests.Count);
            foreach ((Request request, NDArray[] outputs) in requests.Zip(answers))
            {
                request.Answer = new(outputs, Version);
            }

            return;
        }

        foreach (Request request in requests.Where(request => !request.Cancellation.IsCancellationRequested))
        {
            try
            {
                telemetry.Ran(1);
                request.Answer = new(Run(request.Inputs, request.Cancellation), Version);
            }
            catch (Exception error)
            {
                request.Error = error;
            }
        }

        if (isTrial)
        {
            Request[] answered = [.. requests.Where(request => request.Answer is not null)];
            Judge(answered, Array.ConvertAll(answered, request => request.Answer!.Outputs));
        }
    }

    /// <summary>An axis that varies with the texts, as for a label on each token, would grow to the longest in the batch.</summary>
    private static bool LooksBatchable(ModelDescription model) =>
        !model.KeepsState
        && model.Inputs.All(input => input.Shape is null ? model.HasRows : HasOpenRows(input.Shape))
        && model.Outputs.All(output => HasOpenRows(output.Shape) && (!output.Shape![1..].Contains(null) || model.Inputs.All(input => input.DType != DType.String)));

    private static bool HasOpenRows(Shape? shape) => shape is { Rank: > 0 } && shape[0] == Shape.Unknown;

    private void Warm(Request[] probes)
    {
        try
        {
            // Made-up numbers could mean anything, such as the turns of a loop.
            using CancellationTokenSource patience = new(TimeSpan.FromSeconds(20));
            NDArray[][] alone = Array.ConvertAll(probes, probe => Run(probe.Inputs, patience.Token));
            ProbeFailure = alone.Length > 0 && alone.All(Batch.HasNaN) ? "It gives NaN." : null;
            if (mayBatch && probes.All(probe => probe.HasRowsLike(probes[0])))
            {
                Judge(probes, alone);
            }
        }
        catch (Exception error) when (error is not OutOfMemoryException or InsufficientMemoryException)
        {
            ProbeFailure = error.Message;
        }
    }

    /// <summary>Requests that all get one answer prove nothing, and are not run again.</summary>
    private void Judge(Request[] requests, NDArray[][] alone)
    {
        if (alone.All(outputs => outputs.SequenceEqual(alone[0])))
        {
            return;
        }

        if (TryTogether(requests) is NDArray[][] together && Batch.Agree(together, alone))
        {
            isProven = true;
        }
        else if (mayBatch && !requests.Any(request => request.Task.IsCompleted)) // one who cancelled may have changed the arrays
        {
            mayBatch = false;
            telemetry.StoppedBatching(Version);
        }
    }

    /// <summary>Null on any failure: running each alone then finds whose it is. No one caller may cancel it.</summary>
    private NDArray[][]? TryTogether(IReadOnlyList<Request> requests)
    {
        try
        {
            return Batch.Part(Run(Batch.Join(requests), CancellationToken.None), requests);
        }
        catch (Exception)
        {
            return null;
        }
    }

    private NDArray[] Run(NDArray[] inputs, CancellationToken cancellation)
    {
        NDArray[] outputs = Predictor.Run(Array.ConvertAll(inputPlaces, place => inputs[place]), cancellation);
        return Array.ConvertAll(outputPlaces, place => outputs[place]);
    }
}
