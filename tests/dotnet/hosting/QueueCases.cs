/// <summary>The model is kept busy by a request that never ends, so what waits, and what is batched, depends on no timing.</summary>
internal static class QueueCases
{
    private const int Trials = 3;

    [Case]
    public static async Task JoinsWhatWaitsAndGivesEachItsOwnRows()
    {
        await using Service service = await Trusted();
        Data[] requests = [Rows(1), Rows(2, rows: 3, id: 1), Rows(3, width: 5), Rows(4), Rows(5, rows: 30), Rows(6, width: 40_000), Rows(7, width: 40_000)];
        (Task<NDArray>[] answers, double[] batches) = await AllAtOnce(service, requests);
        Same(await Task.WhenAll(answers), [Full(1), Full(4, rows: 3), Full(3, width: 5), Full(4), Full(5, rows: 30), Full(6, width: 40_000), Full(7, width: 40_000)]);
        Same(batches, [3, 1, 1, 1, 1]); // other widths, more rows than fit, and large requests go alone
        Equal(service.Measured("queue.length").Sum(), 0);
    }

    [Case]
    public static async Task ABadOrCancelledRequestLeavesItsBatchAlone()
    {
        await using Service service = await Trusted();
        (Task<NDArray>[] answers, _) = await AllAtOnce(service, [Rows(1), Rows(2, id: 99), Rows(3)]);
        Same([await answers[0], await answers[2]], [Full(1), Full(3)]);
        Throws<ArgumentException>(() => answers[1].GetAwaiter().GetResult(), "99");

        using CancellationTokenSource early = new(), late = new();
        Task<NDArray> kept, waiting, running;
        await using (await Stall(service))
        {
            waiting = service.Predictor.PredictAsync(Rows(1, turns: long.MaxValue), early.Token);
            running = service.Predictor.PredictAsync(Rows(2, turns: 50_000), late.Token);
            kept = service.Predictor.PredictAsync(Rows(3));
            await early.CancelAsync();
            await Service.Until(() => waiting.IsCanceled);
        }

        await Service.Until(() => service.Measured("queue.length").Sum() == 0);
        await late.CancelAsync();
        Equal(await kept, Full(3));
        Equal(service.Measured("batch.size")[^1], 2);
        await Service.Until(() => running.IsCompleted);
    }

    [Case]
    public static async Task AModelThatMixesItsRowsIsNeverBatched()
    {
        foreach (string name in new[] { "averaging.onnx", "quantizing.onnx", "mixing_large_numbers.onnx" })
        {
            await using Service service = await Service.Start(name, options => options.MaxConcurrency = 1);
            using Predictor plain = Predictor.Load(Service.Written(name));
            for (int round = 0; round <= Trials; round++)
            {
                Data[] requests = [Rows(0.3f), Rows(7), Rows(500)];
                (Task<NDArray>[] answers, double[] batches) = await AllAtOnce(service, requests);
                Same(await Task.WhenAll(answers), requests.Select(plain.Predict));
                Same(batches, [1, 1, 1]);
            }

            Equal(service.Logged.Count(line => line.Contains("each request runs alone")), name == "quantizing.onnx" ? 0 : 1); // its ops tell, with no trial
        }
    }

    [Case]
    public static async Task BatchingCanBeTurnedOff()
    {
        await using Service service = await Trusted(mostRows: 1);
        Same((await AllAtOnce(service, [Rows(1), Rows(2)])).Batches, [1, 1]);
    }

    [Case]
    public static async Task AFullQueueAnswers503AndAClientThatLeavesFreesItsPlace()
    {
        const string Body = """{"instances": [{"x": [3], "id": 1, "turns": 0}]}""", Answer = """{"predictions":[[6.0]]}""";
        await using Service service = await Service.Start("stalling.onnx", options => (options.MaxConcurrency, options.MaxQueueLength) = (1, 2), map: app =>
        {
            app.MapPredictor("m");
            app.MapGet("/own", (IPredictor predictor) => predictor.Predict(Rows(1)).Size);
        });
        Task first, third;
        await using (await Stall(service))
        {
            using CancellationTokenSource leaving = new();
            first = service.Answers(Body, Answer);
            _ = service.Send(Body, cancellation: leaving.Token);
            await Service.Until(() => service.Measured("queue.length").Sum() == 2);
            await service.Refuses(Body, 503, "queue of 2 is full");
            Equal((await service.Send(null, "/own")).Status, 503);
            Throws<PredictorBusyException>(() => service.Predictor.Predict(Rows(1)));
            Equal((await service.Health()).ToString(), "Degraded");

            await leaving.CancelAsync();
            await Service.Until(() => service.Measured("queue.length").Sum() == 1);
            third = service.Answers(Body, Answer);
            await Service.Until(() => service.Measured("queue.length").Sum() == 2);
        }

        await Task.WhenAll(first, third);
        Equal(service.Measured("request.duration", "busy").Length, 3);
        Equal((await service.Health()).ToString(), "Healthy");
    }

    [Case]
    public static async Task OneCallerIsNeverRefusedEvenWithNoQueue()
    {
        await using Service service = await Service.Start("stalling.onnx", options => (options.MaxConcurrency, options.MaxQueueLength) = (1, 0));
        for (int i = 0; i < 300; i++)
        {
            Equal(await service.Predictor.PredictAsync(Rows(i, turns: i)), Full(i));
        }
    }

    private static NDArray Full(float value, int rows = 1, int width = 2) => NDArray.Full((rows, width), value);

    private static Data Rows(float value, int rows = 1, int width = 2, long id = 0, long turns = 0) =>
        [Full(value, rows, width), NDArray.Full(rows, id), NDArray.Full(rows, turns)];

    /// <summary>A service whose first batches, which it computes both ways, are over.</summary>
    private static async Task<Service> Trusted(int mostRows = 32)
    {
        Service service = await Service.Start("stalling.onnx", options => (options.MaxConcurrency, options.MaxBatchSize) = (1, mostRows));
        for (int round = 0; round < Trials; round++)
        {
            await AllAtOnce(service, [Rows(1), Rows(2)]);
        }

        return service;
    }

    private static async Task<(Task<NDArray>[] Answers, double[] Batches)> AllAtOnce(Service service, Data[] requests)
    {
        Task<NDArray>[] answers;
        int before;
        await using (await Stall(service))
        {
            before = service.Measured("batch.size").Length;
            answers = Array.ConvertAll(requests, request => service.Predictor.PredictAsync(request));
        }

        await Service.Until(() => answers.All(answer => answer.IsCompleted));
        return (answers, service.Measured("batch.size")[before..]);
    }

    private static async Task<Stalled> Stall(Service service)
    {
        CancellationTokenSource end = new();
        int before = service.Measured("batch.size").Length;
        Task call = Task.Run(() => service.Predictor.PredictAsync(Rows(0, turns: long.MaxValue), end.Token));
        await Service.Until(() => service.Measured("batch.size").Length > before);
        return new(end, call);
    }

    private sealed record Stalled(CancellationTokenSource End, Task Call) : IAsyncDisposable
    {
        public async ValueTask DisposeAsync()
        {
            await End.CancelAsync();
            await Service.Until(() => Call.IsCanceled);
        }
    }
}
